"""Polish."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import (
    ROMAN,
    WHOLE,
    YEAR,
    Amount,
    table,
    text_before,
    value_of,
    with_ending,
    word_set,
)
from tritone.text.reading import READ, START, Match, Rule, word_after, word_before

# An adjective's endings, by those of its masculine nominative.
_FORMS = {
    "feminine": table("gi = ga; i = ia; y = a"),
    "neuter": table("i = ie; y = e"),
    "genitive": table("i = iego; y = ego"),
    "locative": table("i = im; y = ym"),
    "feminine oblique": table("i = iej; y = ej"),
    "feminine accusative": table("gi = gą; i = ią; y = ą"),
    "plural genitive": table("i = ich; y = ych"),
}
_FEMININE_OBLIQUE = re.compile(
    "klas(?:ie|y)|stronie|minucie|edycji|wojn(?:ie|y)|rundzie|lidze|części|pozycji|rocznicy"
)
_BEFORE_OBLIQUE_HOUR = re.compile(
    rf"(?i)(?:\b(?:o|od|do|po|około)(?: godzin[iey]+| godz\.)? ?|[0-9]{READ}+)$"
)
_HOUR_CASES = table("o, po = godzinie; od, do, około = godziny; przed = godziną; w = godzinach")
_WEEKDAYS = table("ek = ku; a = y")  # their genitives
_LOCATIVE = ("w", "we", "na", "o", "po", "przy")


class Polish(Language):
    code = "pl"
    words = table("""
        point = przecinek; minus = minus; to = do; plus = plus; equals = równa się; times = razy
        divided = przez; less = mniej niż; more = więcej niż; about = około; per = na; dot = kropka
        slash = ukośnik; dash = myślnik; underscore = podkreślnik; number = numer; & = i; @ = małpa
        # = krzyżyk; § = paragraf; or = lub; www = wu wu wu
        ^ = do potęgi {}; ^2 = do kwadratu; ^3 = do sześcianu; √ = pierwiastek z; ∛ = pierwiastek sześcienny z
        ≠ = nie równa się; ∞ = nieskończoność; π = pi
    """)
    nouns = table("""
        % = procent; ° = stopień|stopnie|stopni|stopnia; PLN = złoty|złote|złotych|złotego; EUR = euro
        USD = dolar amerykański|dolary amerykańskie|dolarów amerykańskich|dolara amerykańskiego
        GBP = funt|funty|funtów|funta; PLN/100 = grosz|grosze|groszy|grosza
        USD/100, EUR/100 = cent|centy|centów|centa; GBP/100 = pens|pensy|pensów|pensa
    """)
    scales = table("""
        tys = tysiąc|tysiące|tysięcy|tysiąca; mln = milion|miliony|milionów|miliona
        mld = miliard|miliardy|miliardów|miliarda
    """)
    units = table(
        "godz = duration-hour; km/godz = speed-kilometer-per-hour; gr = PLN/100; sek = duration-second"
    )
    titles = table("""
        dr., dr = doktor; prof. = profesor; mgr = magister; inż. = inżynier; św., sw. = święty; jr. = junior
        ul. = ulica; al. = aleja; np. = na przykład; tzn. = to znaczy; tj. = to jest; tzw. = tak zwany
        m.in. = między innymi; wg = według
    """)
    abbreviations = table("""
        itd. = i tak dalej; itp. = i tym podobne; p.n.e. = przed naszą erą; n.e. = naszej ery
    """)
    labels = table("""
        nr, nr. = numer; str., s. = strona; ok. = około; art. = artykuł; tel. = telefon
    """)
    feminine = r"\w*godzin|minut|\w*sekund|ton[ay]|kilokalori"
    before_feminine = table("dwa = dwie")
    periods = table("""
        dzień, dobę = duration-day; tydz, tydzień = duration-week; mies, mc, miesiąc = duration-month
        rok = duration-year
    """)
    agreement = (
        (r"mężczyzna|kolega|kierowca|tata|dnia|roku", {}),
        (r"imię|zwierzę|\w+(?:o|[icz]e|um)", table("jeden = jedno")),
        (r"\w+a|noc|rzecz|część|twarz|\w+ość", table("jeden = jedna")),
        (r"\w+ę", table("jeden = jedną")),
        (
            rf"(?:{feminine}|osob|kobiet|książk|sztuk|stron|noc|rzecz|częśc|łyż|szklank|cór|siostr|dob)\w*|\w+[cs]je",
            table("dwa = dwie"),
        ),
    )
    not_nouns = word_set("na za do po to co od dla ale albo nie się że równa była było około jako tylko")
    chapters = word_set("psalm rozdz rozdział rozdziale rozdziału tom")
    sections = word_set(
        "akt artykuł część krok księga lekcja numer odcinek punkt rysunek scena sezon strona tabela"
    )
    before_code = "kod"
    before_time = "o|godzinie|godz\\."
    hour_words = "h"
    day_mark = r"\.?"
    month_words = word_set("lip lis lut mar sie")

    def early_rules(self) -> list[Rule]:
        return [
            Rule(rf"{START}({YEAR}) ?(r\.|roku?\b)", self._year),
            Rule(rf"{START}(?!0)({WHOLE})\.(?= [a-ząćęłńóśźż])", lambda m: self._agreeing(value_of(m[1]), m)),
        ]

    def in_context(self, amount: Amount, match: Match) -> Amount:
        low = re.search(rf"([0-9]+){READ}$", text_before(match, 5))
        governed = bool(low and int(low[1]) < amount.whole) or word_before(match).lower() in (
            "od",
            "do",
            "około",
            "bez",
            "dla",
        )
        return amount._replace(genitive=governed and not amount.fraction and 1 < amount.whole < 1000)

    def number(self, amount: Amount) -> str:
        return (
            self.by_cldr(amount.whole, "cardinal-masculine-genitive")
            if amount.genitive
            else super().number(amount)
        )

    def plural(self, amount: Amount) -> str:
        return "many" if amount.genitive else super().plural(amount)

    def word_rules(self) -> list[Rule]:
        return [
            Rule(rf"\b[Gg]odz\.(?= ?{READ})", lambda m: _HOUR_CASES.get(word_before(m).lower(), "godzina")),
            Rule(r"\bp\.(?= [A-ZĆŁŚŻŹ])", lambda m: "pani" if word_after(m).endswith("a") else "pan"),
            Rule(rf"(?<={READ}) ?r\.", lambda match: " roku" + "." * (match.end() == len(match.string))),
        ]

    def numeral_rules(self) -> list[Rule]:
        return [Rule(rf"\b({ROMAN}) w\.", lambda m: f"{self._in_form(value_of(m[1]), _case(m))} wieku")]

    def decimals(self, digits: str) -> str:
        return self.as_one_number(digits)

    def quantity(self, amount: Amount, noun: str) -> str:
        return (
            "jedna"
            if amount == Amount(1) and re.match(self.feminine, noun)
            else super().quantity(amount, noun)
        )

    def fraction(self, above: int, below: int) -> str:
        form = {"one": "feminine", "few": "neuter"}.get(self.plural(Amount(above)), "plural genitive")
        return f"{self.quantity(Amount(above), 'minuta')} {self._in_form(below, form)}"

    def clock(self, hour: int, minute: int, match: Match) -> str:
        oblique = _BEFORE_OBLIQUE_HOUR.search(text_before(match))
        hours = self._in_form(hour, "feminine oblique" if oblique else "feminine") if hour else "zero"
        return self.join(hours, "zero" * (0 < minute < 10), self.cardinal(minute) if minute else "")

    def between_names(self, first: str, last: str) -> str:
        genitives = {**dict(zip(self.lone_months, self.months, strict=True)), "niedziela": "niedzieli"}
        first, last = (genitives.get(name) or with_ending(name, _WEEKDAYS) for name in (first, last))
        return f"od {first} do {last}"

    def day(self, day: int, match: Match) -> str:
        return self._in_form(day, "genitive")

    def date(self, year: int, month: int, day: int, match: Match) -> str:
        noun = "roku" * (word_after(match) not in ("r", "roku"))
        return self.join(self.day(day, match), self.months[month - 1], self._in_form(year, "genitive"), noun)

    def year_of_date(self, year: int, match: Match) -> str:
        return self._in_form(year, "genitive")

    def agreeing(self, amount: Amount, noun: str, match: Match) -> str:
        """In twenty-one and the like, "jeden" never changes."""
        fixed = amount.whole % 10 == 1 and amount.whole > 1
        return self.number(amount) if fixed else super().agreeing(amount, noun, match)

    def section(self, number: int, word: str) -> str:
        form = {"rozdziale": "locative", "rozdziału": "genitive"}.get(
            word, "feminine" * word.endswith(("a", "ć"))
        )
        return self._in_form(number, form) if form else self.ordinal(number)

    def roman(self, number: int, match: Match) -> str | None:
        if word_before(match)[1:].islower() and word_before(match)[0].isupper() and len(match[0]) > 1:
            return self.ordinal(number)
        known = len(match[0]) > 1 or word_after(match).startswith(("wiek", "wojn"))
        return self._agreeing(number, match) if known else None

    def _in_form(self, number: int, form: str) -> str:
        """Only tens and ones decline."""
        words = self.ordinal(number).split()
        declined = 2 if number % 100 > 20 and number % 10 else 1
        return " ".join(words[:-declined] + [with_ending(word, _FORMS[form]) for word in words[-declined:]])

    def _agreeing(self, number: int, match: Match) -> str:
        """An ordinal's form is guessed from the preposition before it and the ending of its noun."""
        noun = word_after(match).lower()
        if _FEMININE_OBLIQUE.match(noun):
            return self._in_form(number, "feminine oblique")
        if noun.endswith(("u", "ie", "rze")):
            return self._in_form(number, _case(match))
        if noun in ("dnia", "stopnia", "miejsca", "piętra"):
            return self._in_form(number, "genitive")
        form = {"a": "feminine", "ę": "feminine accusative", "e": "neuter", "o": "neuter"}.get(noun[-1:])
        return self._in_form(number, form) if form else self.ordinal(number)

    def _year(self, match: Match) -> str:
        if match[2] == "rok":
            return f"{self.ordinal(int(match[1]))} rok"
        last = match[2] == "r." and match.end() == len(match.string)
        return f"{self._in_form(int(match[1]), _case(match))} roku" + "." * last


def _case(match: Match) -> str:
    return "locative" if word_before(match).lower() in _LOCATIVE else "genitive"


LANGUAGE = Polish()
