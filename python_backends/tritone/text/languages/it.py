"""Italian."""

from tritone.text.languages.base import Amount, Language, table, word_set
from tritone.text.reading import START, Match, Rule, word_after, word_before

_AFTER_DEGREES = word_set("C F a all con da di e gradi in nord per sotto sud") | {""}


class Italian(Language):
    code = "it"
    words = table("""
        point = virgola; minus = meno; to = a; plus = più; equals = uguale a; times = per; divided = diviso
        less = minore di; more = maggiore di; about = circa; per = al; dot = punto; slash = barra
        dash = trattino; underscore = trattino basso; number = numero; & = e; @ = chiocciola; # = cancelletto
        § = paragrafo; or = o; www = vu vu vu
    """)
    nouns = table("""
        % = {} per cento; ° = grado|gradi; USD = dollaro|dollari; EUR = euro; GBP = sterlina|sterline
        USD/100, EUR/100 = centesimo|centesimi; GBP/100 = penny|pence
    """)
    and_cents = " e "
    scales = table("milione, milioni, mln = milione|milioni; miliardo, miliardi, mld = miliardo|miliardi")
    of = "di"
    titles = table("""
        sig. = signore; sig.ra = signora; sig.na = signorina; dr., dott. = dottore; dott.ssa = dottoressa
        prof. = professore; prof.ssa = professoressa; avv. = avvocato; ing. = ingegnere; On. = onorevole
        st. = santo; co. = compagnia; jr. = junior; ltd. = limitata; ad es., p. es. = ad esempio; ca. = circa
    """)
    abbreviations = table("ecc., etc. = eccetera; a.C. = avanti cristo; d.C. = dopo cristo")
    labels = table("""
        n., n°, nº = numero; pag., p. = pagina; art. = articolo; cap. = capitolo; tel. = telefono
    """)
    feminine = r"or[ae]\b|sterlin|tonnellat|rupi|chilocalori"
    before_noun = table("uno = un")
    before_feminine = table("uno = una")

    def early_rules(self) -> list[Rule]:
        return [
            Rule(
                r"(?<=(?:lle|ore) )([01]?[0-9]|2[0-4])\.([0-5][0-9])\b",
                lambda m: self.clock(int(m[1]), int(m[2]), m),
            ),
            self.day_rule(),
            Rule(rf"{START}([1-9][0-9]{{0,3}})([º°ªoaie])(?!\w)", self._ordinal),
        ]

    def quantity(self, amount: Amount, noun: str) -> str:
        return self.number(amount) if noun == self.nouns["%"] else super().quantity(amount, noun)

    def measure(self, amount: Amount, unit: str) -> str:
        return super().measure(amount, unit).replace("una ora", "un'ora")

    def fraction(self, above: int, below: int) -> str:
        noun = "mezzo" if below == 2 else self.ordinal(below)
        return self.count(Amount(above), f"{noun}|{noun[:-1]}i")

    def mixed(self, whole: int, above: int, below: int) -> str:
        return super().mixed(whole, above, below).replace("un mezzo", "mezzo")

    def clock(self, hour: int, minute: int, match: Match) -> str:
        hours = "una" if hour == 1 else self.cardinal(hour)
        return f"{hours} e {self.cardinal(minute)}" if minute else hours

    def day(self, day: int, match: Match) -> str:
        return "primo" if day == 1 else self.cardinal(day)

    def roman(self, number: int, match: Match) -> str | None:
        before, following = word_before(match), word_after(match)
        ruler = before[:1].isupper() and not match.string.startswith(". ", match.end())
        if len(match[0]) == 1 and not ruler and following != "secolo":
            return None
        return self.ordinal(number)[:-1] + ("a" if ruler and before.endswith("a") else "o")

    def _ordinal(self, match: Match) -> str | None:
        if match[2] == "°" and word_after(match) in _AFTER_DEGREES:
            return None
        return self.ordinal(int(match[1]))[:-1] + {"º": "o", "°": "o", "ª": "a"}.get(match[2], match[2])


LANGUAGE = Italian()
