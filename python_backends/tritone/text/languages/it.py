"""Italian."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import WHOLE, Amount, table, text_after, text_before, value_of, word_set
from tritone.text.reading import READ, START, Match, Rule, word_after, word_before

_AFTER_DEGREES = word_set("C F a all con da di e gradi in nord per sotto sud") | {""}
_MASCULINE = r"\w*(?:blema|gramma|tema)|cinema|clima|diploma|pianeta|poeta|papa"
_FEMININE = "auto|canzone|chiave|classe|foto|frase|legge|madre|mano|moglie|moto|nave|notte|parte|rete|serie"


class Italian(Language):
    code = "it"
    words = table("""
        point = virgola; minus = meno; to = a; plus = più; equals = uguale a; times = per; divided = diviso
        less = minore di; more = maggiore di; about = circa; per = al; dot = punto; slash = barra
        dash = trattino; underscore = trattino basso; number = numero; & = e; @ = chiocciola; # = cancelletto
        § = paragrafo; or = o; www = vu vu vu
        over = su; ^ = elevato a {}; ^2 = al quadrato; ^3 = al cubo; √ = radice quadrata di
        ∛ = radice cubica di; ≠ = diverso da; ∞ = infinito; π = pi
    """)
    nouns = table("""
        % = {} per cento; ° = grado|gradi; USD = dollaro|dollari; EUR = euro; GBP = sterlina|sterline
        USD/100, EUR/100 = centesimo|centesimi; GBP/100 = penny|pence
    """)
    and_cents = " e "
    scales = table("milione, milioni, mln = milione|milioni; miliardo, miliardi, mld = miliardo|miliardi")
    magnitudes = table("mila = 3")
    of = "di"
    titles = table("""
        sig. = signore; sig.ra = signora; sig.na = signorina; dr., dott. = dottore; dott.ssa = dottoressa
        prof. = professore; prof.ssa = professoressa; avv. = avvocato; ing. = ingegnere; On. = onorevole
        st. = santo; co. = compagnia; jr. = junior; ltd. = limitata; ad es., p. es. = ad esempio; ca. = circa
        p.za, p.zza = piazza; v.le = viale; c.so = corso; sec. = secolo
    """)
    abbreviations = table("ecc., etc. = eccetera; a.C. = avanti cristo; d.C. = dopo cristo")
    labels = table("""
        n., n°, nº = numero; pag., p. = pagina; art. = articolo; cap. = capitolo; tel. = telefono
    """)
    feminine = r"or[ae]\b|sterlin|tonnellat|rupi|chilocalori|libbr|onc|settiman|iard|coron|lir"
    before_noun = table("uno = un")
    before_feminine = table("uno = una")
    units = table("cent = EUR/100; ¢ = USD/100; mq = square-meter; kmq = square-kilometer; gr = gram")
    unit_words = word_set("ha cent")
    periods = table("""
        secondo = duration-second; minuto = duration-minute; ora = duration-hour; gg, giorno = duration-day
        settimana = duration-week; mese = duration-month; anno = duration-year
    """)
    not_nouns = word_set("""
        ad al alla che ci come con contro da dal dalla degli dei del dell della delle di ed era fa fra fu
        gli ha il in la le lo ma meno nel nella non per più se si sono su sul sulla tra uguale un una vale""")
    before_names = word_set("On. st.")
    chapters = word_set("canto cap capitolo salmo secolo tomo vol volume")
    sections = word_set("""
        allegato articolo atto binario canale episodio fase figura lezione libro linea livello numero
        pagina parte rai scena sezione stagione tabella tipo titolo versione""")
    before_code = "codice|cap"
    before_time = "alle|dalle|le|ore"
    before_date = word_set("il dal al del")
    day_mark = "[º°]?"
    more_months = table("genn = 1; febb = 2; magg = 5; sett = 9")
    month_words = word_set("ago gen mar set sett mag")
    agreement = (
        (rf"(?:{_MASCULINE})", before_noun),
        (rf"\w+(?:a|tà|[gsz]ione|trice)|{_FEMININE}", before_feminine),
        (r"\w+", before_noun),
    )

    def early_rules(self) -> list[Rule]:
        return [
            Rule(rf"{START}(?!0)({WHOLE})([º°ªoaie])(?!\w)", self._ordinal),
        ]

    def late_rules(self) -> list[Rule]:
        return [Rule(rf"{START}(?<![\w{READ}-])1 (?=[aeiou]\w)", self._elided)]

    def cardinal(self, number: int) -> str:
        return re.sub(r"(?<=\w)tre\b", "tré", super().cardinal(number).replace("dicotto", "diciotto"))

    def ordinal(self, number: int) -> str:
        return super().ordinal(number).replace("dicott", "diciott").removeprefix("un ")

    def decimals(self, digits: str) -> str:
        return self.as_one_number(digits)

    def agreeing(self, amount: Amount, noun: str, match: Match) -> str:
        noun = noun.lower()
        if amount.whole != 1 or re.search("(?i)\\b(?:il|l['’]) ?$", text_before(match, 4)):
            return self.number(amount)
        said = super().agreeing(amount, noun, match)
        if said == "una":
            return said
        return "uno" if re.match("s[^aeiouàèéìòù]|[xyz]|gn|p[ns]", noun) else said

    def part_of(self, fraction: str, unit: str, mixed: bool = False) -> str:
        if fraction != "un mezzo":
            return super().part_of(fraction, unit, mixed)
        noun = self.unit_name(unit)
        return f"{'mezza' if re.match(self.feminine, noun) else 'mezzo'} {noun}"

    def section(self, number: int, word: str) -> str:
        return self.ordinal(number)[:-1] + ("a" if word.endswith(("a", "parte", "fase", "ione")) else "o")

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

    def _elided(self, match: Match) -> str | None:
        noun = word_after(match)
        counts = noun not in self.not_nouns and not self.is_numbered(match)
        return "un'" if counts and self.agreeing(Amount(1), noun, match) == "una" else None

    def _ordinal(self, match: Match) -> str | None:
        if match[2] in "°º" and re.match(f" ?[0-9{READ}]", text_after(match, 2)):
            return None  # an angle
        if match[2] == "°" and word_after(match) in _AFTER_DEGREES:
            return None
        return self.ordinal(value_of(match[1]))[:-1] + {"º": "o", "°": "o", "ª": "a"}.get(match[2], match[2])


LANGUAGE = Italian()
