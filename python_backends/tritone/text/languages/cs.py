"""Czech, whose ordinals neither num2words nor CLDR has."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import DAY, ROMAN, WHOLE, Amount, table, value_of, word_set
from tritone.text.reading import READ, START, Match, Rule, word_after, word_before

_SMALL = """nultý první druhý třetí čtvrtý pátý šestý sedmý osmý devátý desátý jedenáctý dvanáctý
třináctý čtrnáctý patnáctý šestnáctý sedmnáctý osmnáctý devatenáctý"""
_TENS = "dvacátý třicátý čtyřicátý padesátý šedesátý sedmdesátý osmdesátý devadesátý"
_HUNDREDS = "stý dvoustý třístý čtyřstý pětistý šestistý sedmistý osmistý devítistý"
_PARTS = table("2 = polovin; 3 = třetin; 4 = čtvrtin; 9 = devítin; 10 = desetin; 100 = setin; 1000 = tisícin")
_FEMININE_OBLIQUE = re.compile(
    "tříd[ěy]|stran[ěy]|minut[ěy]|lize|ligy|kapitol[ey]|pozici|příčce|světové|hodin[ěy]|řad[ěy]"
)
_LOCATIVE = ("v", "ve", "na", "o", "po", "při")
_GENITIVE = ("od", "do", "z", "ze", "u", "během", "kolem", "konci", "začátku", "polovině")


class Czech(Language):
    code = "cs"
    words = table("""
        point = celá; minus = mínus; to = až; plus = plus; equals = rovná se; times = krát; divided = děleno
        less = méně než; more = více než; about = asi; per = za; dot = tečka; slash = lomítko; dash = pomlčka
        underscore = podtržítko; number = číslo; & = a; @ = zavináč; # = křížek; § = paragraf; or = nebo
        www = vé vé vé
        over = lomeno; ^ = na {}; √ = odmocnina z; ∛ = třetí odmocnina z
        ≠ = nerovná se; ∞ = nekonečno; π = pí
    """)
    # CLDR calls a Czech fraction "many": the third form is for fractions, and the last for five and up.
    nouns = table("""
        % = procento|procenta|procenta|procent; ° = stupeň|stupně|stupně|stupňů
        CZK = koruna|koruny|koruny|korun; USD = dolar|dolary|dolaru|dolarů; EUR = euro|eura|eura|eur
        GBP = libra|libry|libry|liber; CZK/100 = haléř|haléře|haléře|haléřů
        USD/100, EUR/100 = cent|centy|centu|centů; GBP/100 = pence|pence|pence|pencí
    """)
    scales = table("""
        tis = tisíc|tisíce|tisíce|tisíc; mil = milion|miliony|milionu|milionů
        mld = miliarda|miliardy|miliardy|miliard
    """)
    units = table("hod = duration-hour; hal = CZK/100; km/hod = speed-kilometer-per-hour")
    titles = table("""
        dr., mudr., judr., phdr. = doktor; ing. = inženýr; mgr. = magistr; prof. = profesor; doc. = docent
        p. = pan; sv. = svatý; ul. = ulice; např. = například; tj. = to jest; tzn. = to znamená
        tzv. = takzvaný; cca = cirka; resp. = respektive; mj. = mimo jiné
    """)
    abbreviations = table("atd. = a tak dále; apod. = a podobně; př. n. l. = před naším letopočtem")
    labels = table("č. = číslo; str., s. = strana; odst. = odstavec; tel. = telefon; r. = roku")
    feminine = r"korun|libr|penc|miliard|\w*hodin|minut|\w*sekund|tun|kilokalori|\w+in[ay]?$"
    before_noun = table("jedna = jeden")
    before_feminine = table("dva = dvě")
    hour_words = r"hodin|hod\.?|h"
    unit_words = word_set("s")
    periods = table(
        "den = duration-day; týden = duration-week; měs, měsíc = duration-month; rok = duration-year"
    )
    agreement = (
        (r"dítě|kuře|vejce|srdce|moře|\w+[oí]", table("jedna = jedno")),
        (r"\w+u", table("jedna = jednu")),
        (r"\w+[aeě]|noc|věc|část|\w+ost", {}),
        (
            r"(?:hodin|minut|sekund|korun|osob|žen|knih|stran|dcer|sestr)y|(?:noc|věc|část|dět|\w+ost)i",
            table("dva = dvě"),
        ),
        (r"\w+", before_noun),
    )
    not_nouns = word_set("""
        ale až byl byla bylo do děleno je jako jsou krát ke mínus na nebo od plus po pro
        rovná se to ve za ze že""")
    before_names = word_set("p.")
    chapters = word_set("díl kap kapitola kapitole kapitolu kapitoly svazek žalm")
    sections = word_set("bod část číslo článek kniha krok lekce obrázek příloha strana tabulka")
    before_code = "kód|psč"
    day_mark = r"\."
    month_words = word_set("dub led lis pro srp zář")

    def early_rules(self) -> list[Rule]:
        return [
            Rule(rf"{START}({DAY})\. ?(1[0-2]|0?[1-9])\.(?![0-9])", self._short_date),
            Rule(
                rf"{START}({WHOLE})\.(?= [a-záčďéěíňóřšťúůýž]|[,–{READ}])",
                lambda m: self._agreeing(value_of(m[1]), m),
            ),
        ]

    def numeral_rules(self) -> list[Rule]:
        return [Rule(rf"(?<![\w.])({ROMAN})\.", self._numeral)]

    def cardinal(self, number: int) -> str:
        return super().cardinal(number).replace("dva miliardy", "dvě miliardy")

    def ordinal(self, number: int) -> str:
        if number >= 1000:
            thousands, rest = divmod(number, 1000)
            if rest:
                return f"{self.cardinal(thousands * 1000)} {self.ordinal(rest)}"
            count, noun = (thousands // 1000, "miliontý") if thousands % 1000 == 0 else (thousands, "tisící")
            return self._prefix(count) + noun
        hundreds, rest = divmod(number, 100)
        tens, ones = divmod(rest, 10) if rest >= 20 else (0, rest)
        return self.join(
            _HUNDREDS.split()[hundreds - 1] if hundreds else "",
            _TENS.split()[tens - 2] if tens else "",
            _SMALL.split()[ones] if ones or not number else "",
        )

    def decimal(self, amount: Amount) -> str:
        whole = {2: "dvě celé", 3: "tři celé", 4: "čtyři celé"}.get(amount.whole)
        return f"{whole or f'{self.cardinal(amount.whole)} celá'} {self.as_one_number(amount.fraction)}"

    def quantity(self, amount: Amount, noun: str) -> str:
        if noun.startswith(("procent", "eur")) and not amount.fraction:
            return {1: "jedno", 2: "dvě"}.get(amount.whole) or self.cardinal(amount.whole)
        return super().quantity(amount, noun)

    def fraction(self, above: int, below: int) -> str:
        stem = _PARTS.get(str(below)) or self._part(below)
        return self.count(Amount(above), f"{stem}a|{stem}y|{stem}y|{stem}")

    def clock(self, hour: int, minute: int, match: Match) -> str:
        if (hour, minute) == (1, 0) and word_before(match).lower() == "v":
            return "jednu hodinu"
        if not minute:
            return self.measure(Amount(hour), "duration-hour")
        return self.join(self.quantity(Amount(hour), "hodin"), "nula" * (minute < 10), self.cardinal(minute))

    def day(self, day: int, match: Match) -> str:
        return self._declined(day, "ého")

    def power(self, exponent: Amount | str, negative: bool) -> str:
        if isinstance(exponent, str) or exponent.fraction:
            return super().power(exponent, negative)
        return self.join("na", "mínus" * negative, self._declined(exponent.whole, "ou"))

    def is_fraction(self, above: int, below: int, match: Match) -> bool:
        return (below <= 100 or below == 1000) and super().is_fraction(above, below, match)

    def _prefix(self, number: int) -> str:
        """A number as the start of a longer word."""
        small = {1: "", 2: "dvou", 3: "tří", 4: "čtyř", 9: "devíti", 100: "sto"}
        return small.get(number, f"{self.cardinal(number)}i")

    def _part(self, below: int) -> str:
        tens, ones = divmod(below, 10)
        if tens < 2 or not ones:
            return f"{self.cardinal(below)}in"
        return f"{self.cardinal(ones)}a{self.cardinal(tens * 10)}in"

    def _declined(self, number: int, ending: str) -> str:
        """`ending` is that of a hard adjective. "První" and "třetí" are soft, and keep their vowel."""
        soft = "í" + ending[1:] * (ending != "ou")
        return re.sub(r"ý\b", ending, re.sub(r"í\b", soft, self.ordinal(number)))

    def _agreeing(self, number: int, match: Match) -> str:
        """An ordinal's form is guessed from the preposition before it and the ending of its noun."""
        before, noun = word_before(match).lower(), word_after(match)
        if _FEMININE_OBLIQUE.match(noun):
            ending = "é"
        elif before in _GENITIVE:
            ending = "ého"
        elif noun.endswith("ech"):
            ending = "ých"
        elif before in _LOCATIVE and noun.endswith(("ě", "e", "u", "i", "í")):
            ending = "ém"
        else:
            ending = {"a": "á", "á": "á", "u": "ou", "o": "é", "í": "é"}.get(noun[-1:], "ý")
        return self._declined(number, ending)

    def _short_date(self, match: Match) -> str:
        last = "." * (match.end() == len(match.string))
        return f"{self.day(int(match[1]), match)} {self.months[int(match[2]) - 1]}{last}"

    def _numeral(self, match: Match) -> str | None:
        number, name = value_of(match[1]), word_before(match)
        if len(match[1]) == 1 and word_after(match)[:1].isupper():
            return None  # an initial
        if not (name[:1].isupper() and len(name) > 2):
            return self._agreeing(number, match)
        ending = "á" if name in ("Alžběta", "Kateřina") else "ého" if name.endswith("a") else "ý"
        return self._declined(number, ending) + "." * (match.end() == len(match.string))


LANGUAGE = Czech()
