"""German."""

import re

from tritone.text.characters import lower
from tritone.text.languages.base import Language, spelled
from tritone.text.languages.notation import (
    DAY,
    END,
    HOUR,
    ROMAN,
    WHOLE,
    YEAR,
    Amount,
    any_of,
    is_last,
    table,
    text_after,
    text_before,
    value_of,
    word_set,
)
from tritone.text.reading import READ, START, Match, Rule, word_after, word_before

_DETERMINER = "(?:[mds]?ein|ihr|unser|eur|jed|dies)"
_DATIVE_DER = "(?:in|an|auf|bei|mit|nach|seit|von|vor|zu|aus|ab) der"
# An ordinal's ending, by the words before it.
_ENDINGS = [
    (re.compile(rf"(?i)\b(?:{words}) $"), ending)
    for words, ending in [
        (f"am|im|vom|zum|beim|zur|dem|den|des|{_DETERMINER}e[mnrs]|{_DATIVE_DER}", "n"),
        (f"der|die|das|ins|ans|aufs|{_DETERMINER}e", ""),
        ("[mds]?ein|ihr|unser|als", "r"),
    ]
]
_FEMININE = """
    e ung heit keit schaft ion tät ik ur enz anz ei antwort arbeit bank fahrt frau gabel hand kartoffel mark
    mutter nacht nuss person schwester stadt tafel tochter tür welt wurst zahl zeit zwiebel ampel burg gefahr
    insel kraft kugel kuh maus nachricht nadel nummer pizza regel schicht schrift schüssel sicht wand
    erin istin entin undin"""  # endings
_NOT_FEMININE = (
    r"\w*(?:aufwand|auge|byte|ende|gebäude|gemüse|gesicht|junge|käse|ee|kollege|name|sprung)"
    "|ei|flur|kunde|tanz"
)
_MASCULINE = re.compile(
    r"(?i)\w*(?:abend|apfel|bruder|cent|dollar|euro|fehler|freund|gast|hund|kaffee|liter|löffel|mann|meter"
    r"|monat|platz|punkt|sohn|tag|termin|tisch|versuch)"
)
_ACCUSATIVE = word_set("brauche braucht dauert dauerte für gibt habe haben hat hatte kostet ohne um")
_ADJECTIVE = re.compile(
    r" (?!(?:d(?:er|ie|es|en)|oder|über|unter|gegen|aber|wurde|hatte|ohne) )"
    r"[a-zäöüß]{2,}?(?P<ending>e[nrs]?) (?P<noun>[A-ZÄÖÜ]\w+)"
)
_DATIVE = word_set("ab an aus bei in mit nach seit unter von vor zu")
# Nouns that follow an ordinal even without an article, and its ending then.
_RANKED = table("""
    Auflage, Bundesliga, Etage, Klasse, Liga = e; Jahrhundert, Mal, Obergeschoss = es
    Geburtstag, Jahrestag, Platz, Preis, Spieltag, Stock, Weltkrieg = er
""")
_BEFORE_YEAR = re.compile(
    r"(?i)jahre?s?|seit|bis|von|ab|um|anno|anfang|mitte|ende|frühjahr|sommer|herbst|winter"
)
# The reference lowers a text before it spells out the numbers, so XTTS knows these with their capitals.
_CAPITALISED = re.compile("(?:Komma|[MB]illi(?:on(?:en)?|arden?)|Euro|Dollar|Pfund|Cent|Pen(?:ny|ce))$")
_COUNTED = re.compile(
    "Euro|Dollar|Mark|Menschen|Leute|Personen|(?:Kilo)?[Mm]eter|Seiten|Jahren?|Stück|Einwohner|Mitarbeiter"
)


class German(Language):
    code = "de"
    words = table("""
        point = Komma; minus = minus; to = bis; plus = plus; equals = gleich; times = mal
        divided = geteilt durch; less = kleiner als; more = größer als; about = etwa; per = pro; dot = punkt
        slash = schrägstrich; dash = bindestrich; underscore = unterstrich; number = nummer; & = und; @ = at
        # = raute; § = paragraf; or = oder
        over = durch; ^ = hoch {}; √ = wurzel aus; ∛ = dritte wurzel aus; ≠ = ungleich; ∞ = unendlich; π = pi
    """)
    nouns = table("""
        % = prozent; ° = grad; USD = Dollar; EUR = Euro; GBP = Pfund; CHF = franken; JPY = yen
        USD/100, EUR/100 = Cent; GBP/100 = Penny|Pence; CHF/100 = rappen
    """)
    and_cents = " und "
    scales = table("""
        tsd, tsd. = tausend; million, millionen, mio, mio. = million|millionen
        billion, billionen = billion|billionen; milliarde, milliarden, mrd, mrd. = milliarde|milliarden
    """)
    magnitudes = table("t = 3")  # as in T€
    units = table("""
        Std = duration-hour; Min = duration-minute; Sek = duration-second; qm = square-meter; t = tonne
        ct, Ct = EUR/100; Rp = CHF/100; ¢ = USD/100; ccm = cubic-centimeter
    """)
    titles = table("""
        dr. = doktor; prof. = professor; Hr. = herr; Hrn. = herrn; Fr. = frau; St. = sankt; jr. = junior
        z. b. = zum beispiel; d. h. = das heißt; u. a. = unter anderem; z. t. = zum teil
        bzw. = beziehungsweise; ca. = circa; ggf. = gegebenenfalls; evtl. = eventuell; inkl. = inklusive
        zzgl. = zuzüglich; vgl. = vergleiche; bspw. = beispielsweise; i. d. r. = in der regel; Str. = straße
    """)
    abbreviations = table("""
        usw. = und so weiter; etc. = et cetera; v. chr. = vor christus; n. chr. = nach christus
        Jh. = jahrhundert; MwSt. = mehrwertsteuer
    """)
    labels = table("""
        nr. = nummer; s. = seite; abs. = absatz; art. = artikel; kap. = kapitel; bd. = band; tel. = telefon
    """)
    feminine = "(?i)milli(?:on|arde)|billion|(?:kilowatt)?stunde|minute|[a-z]*sekunde|tonne|kilokalorie"
    before_noun = table("eins = ein")
    before_feminine = table("eins = eine")
    agreement = (
        (rf"(?=[A-ZÄÖÜ])(?i:(?!(?:{_NOT_FEMININE})$)\w*{any_of(_FEMININE.split())})", before_feminine),
        (r"[A-ZÄÖÜ][a-zäöüß]+", before_noun),
    )
    not_nouns = word_set("Der Die Das Ein Eine Er Es Ich Sie Wir Und")
    before_names = word_set("Fr. St.")
    chapters = word_set("band bd gesang kap kapitel psalm")
    sections = word_set("""
        abbildung abschnitt akt anhang anlage artikel aufgabe buch folge formel gleis gruppe haus kanal klasse
        lektion linie nummer phase platz punkt rang raum runde satz schritt seite staffel stufe szene tabelle
        teil titel typ version windows zeile zimmer""")
    before_code = "plz|postleitzahl|code|tan|geheimzahl"
    periods = table("""
        Sekunde = duration-second; Minute = duration-minute; Stunde = duration-hour; Tag = duration-day
        Woche, Wo = duration-week; Monat, Mon, Mt = duration-month; Jahr, a = duration-year
    """)
    before_time = "um|gegen"
    day_mark = r"\."
    more_months = table("jän, jänner = 1; febr = 2; mrz = 3")
    month_words = word_set("jan")
    hour_words = "Uhr|uhr|h"
    clock_form, hour_form = "{} uhr {}", "{} uhr"

    def early_rules(self) -> list[Rule]:
        return [
            Rule(rf"{START}(?<![0-9][:：])({HOUR}) Uhr\b", lambda m: self.clock(int(m[1]), 0, m)),
            Rule(rf"{START}({DAY})\.(1[0-2]|0?[1-9])\.(?![0-9])", self._short_date),
            Rule(rf"{START}({WHOLE})\.(?= [^\W\d_]|[-–/{READ}]| {READ}|$)", self._ordinal),
            Rule(rf"{START}({WHOLE})-?s?te([mnrs]?)\b", lambda m: self.ordinal(value_of(m[1])) + m[2]),
            Rule(rf"{START}([0-9]{{1,4}})(ern?|fach\w{{0,2}}|mal)\b", self._compound),
            Rule(r"(?<=[0-9]):(?=[0-9]\b)", lambda _: "zu"),
        ]

    def late_rules(self) -> list[Rule]:
        return [Rule(rf"{START}1[1-9][0-9]{{2}}{END}", self._year)]

    def word_rules(self) -> list[Rule]:
        return [Rule(r"\b[A-ZÄÖÜ][a-zäöüß]{2,30}str\.", lambda match: f"{match[0][:-1]}aße")]

    def numeral_rules(self) -> list[Rule]:
        return [Rule(rf"(?<![\w.])({ROMAN})\.", self._ruler)]

    def lowered(self, words: str) -> str:
        return " ".join(word if _CAPITALISED.match(word) else lower(word) for word in words.split(" "))

    def cardinal(self, number: int) -> str:
        return re.sub(
            "eins(?= [MB]illi)", "eine", super().cardinal(number).replace("einstausend", "eintausend")
        )

    def agreeing(self, amount: Amount, noun: str, match: Match) -> str:
        if amount.whole != 1:  # the noun is plural
            return self.number(amount)
        said, before = super().agreeing(amount, noun, match), word_before(match).lower()
        if adjective := _ADJECTIVE.match(text_after(match, 32)):
            following = super().agreeing(amount, adjective["noun"], match)
            said = (
                following if adjective["ending"] == "en" else "eine" if adjective["ending"] == "e" else "ein"
            )
            if adjective["ending"] == "en" and said == "ein" and before not in _DATIVE:
                return "einen"
        if said in ("ein", "eine") and before in _DATIVE and noun != "Uhr":
            return "einem" if said == "ein" else "einer"
        return "einen" if said == "ein" and before in _ACCUSATIVE and _MASCULINE.fullmatch(noun) else said

    def is_fraction(self, above: int, below: int, match: Match) -> bool:
        return 0 < above < below <= 10**6 or super().is_fraction(above, below, match)

    def fraction(self, above: int, below: int) -> str:
        noun = "halb|halbe" if below == 2 else f"{self.ordinal(below)}l"
        return self.count(Amount(above), noun)

    def exact_time(self, hour: int, minute: int, second: int, match: Match) -> str:
        return self.join(self.clock(hour, 0, match), *self.time_parts(hour, minute, second)[1:])

    def mixed(self, whole: int, above: int, below: int) -> str:
        return self.quantity(Amount(whole), "") + self.fraction(above, below).replace(" ", "")

    def day(self, day: int, match: Match) -> str:
        ending = _ending(match)
        dative = word_before(match).lower() in ("bis", "ab", "seit", "und")
        return self.ordinal(day) + (ending if ending is not None else "n" if dative else "r")

    def year(self, year: int) -> str:
        return spelled(year, "de", to="year")

    def _short_date(self, match: Match) -> str | None:
        last = "." * (match.end() == len(match.string))
        return (
            None
            if _ending(match) is None
            else f"{self.day(int(match[1]), match)} {self.months[int(match[2]) - 1]}{last}"
        )

    def _ordinal(self, match: Match) -> str | None:
        """A number may also end a sentence, and since nouns have capitals, only an article can tell."""
        ending = _ending(match)
        following = word_after(match)
        ranged = re.match(rf"[-–/{READ}]{{1,3}}[0-9]+\.", text_after(match, 8)) or re.search(
            rf"[0-9]\.{READ}+$", text_before(match, 6)
        )
        if ending is None and not (following.islower() or following in _RANKED or ranged):
            return None
        if re.fullmatch(YEAR, match[1]) and match[1][-2:] != "00" and not following.islower():
            return None
        if ending is None and following in _RANKED:
            ending = _RANKED[following].removeprefix("e")
        return self.ordinal(value_of(match[1])) + (ending or "") + "." * is_last(match)

    def _compound(self, match: Match) -> str:
        return (
            self.year(int(match[1])).removesuffix("s" * (match[2][0] != "e" and match[1] == "1")) + match[2]
        )

    def _year(self, match: Match) -> str | None:
        before, following = word_before(match), word_after(match)
        dated = (
            _BEFORE_YEAR.fullmatch(before)
            or before in self.months
            or match.string.startswith(READ, match.end())
        )
        counts = _COUNTED.match(following) or (
            not dated and (following[:1].isupper() or int(match[0]) % 100 == 0)
        )
        return None if counts else self.year(int(match[0]))

    def _ruler(self, match: Match) -> str | None:
        if _ending(match) is not None:
            return self.ordinal(value_of(match[1])) + (_ending(match) or "")
        name = word_before(match)
        if not name[:1].isupper() or (len(match[1]) == 1 and word_after(match)[:1].isupper()):
            return None
        article = "die" if name.endswith(("a", "th")) else "der"
        return f"{article} {self.ordinal(value_of(match[1]))}" + "." * (match.end() == len(match.string))


def _ending(match: Match) -> str | None:
    before = re.sub(rf"[0-9]+\.{READ}+$", "", text_before(match))  # a range's ends share their article
    return next((ending for pattern, ending in _ENDINGS if pattern.search(before)), None)


LANGUAGE = German()
