"""Dutch."""

from tritone.text.languages.base import Language
from tritone.text.languages.notation import (
    END,
    HOUR,
    MINUTE,
    WHOLE,
    Amount,
    is_in_years,
    table,
    value_of,
    word_set,
)
from tritone.text.reading import START, Match, Rule, word_after, word_before

_BEFORE_YEAR = ("in", "sinds", "van", "tot", "vanaf", "rond", "jaar", "anno", "uit")


class Dutch(Language):
    code = "nl"
    words = table("""
        point = komma; minus = min; to = tot; plus = plus; equals = is; times = keer; divided = gedeeld door
        less = kleiner dan; more = groter dan; about = ongeveer; per = per; dot = punt; slash = slash
        dash = streepje; underscore = underscore; number = nummer; & = en; @ = apenstaartje; # = hekje
        § = paragraaf; or = of
        over = op; ^ = tot de macht {}; ^2 = kwadraat; √ = wortel; ∛ = derdemachtswortel; ≠ = is niet
        ∞ = oneindig; π = pi
    """)
    nouns = table("""
        % = procent; ° = graad|graden; USD = dollar; EUR = euro; GBP = pond; USD/100, EUR/100 = cent
        GBP/100 = penny|pence
    """)
    scales = table("miljoen, mln = miljoen; miljard, mld = miljard; biljoen = biljoen")
    units = table("km/u = speed-kilometer-per-hour; ct = EUR/100; ¢ = USD/100")
    titles = table("""
        dhr. = de heer; mevr., mw. = mevrouw; dr. = dokter; jhr. = jonkheer; prof. = professor
        ir. = ingenieur; mr. = meester; drs. = doctorandus; St. = sint; bijv., bv. = bijvoorbeeld
        o.a. = onder andere; d.w.z. = dat wil zeggen; m.a.w. = met andere woorden; i.p.v. = in plaats van
        ca. = circa; t.o.v. = ten opzichte van; a.u.b. = alstublieft; incl. = inclusief; excl. = exclusief
        t/m = tot en met
    """)
    abbreviations = table("enz. = enzovoort; etc. = et cetera; e.d. = en dergelijke")
    labels = table("nr. = nummer; blz. = bladzijde; p. = pagina; art. = artikel; tel. = telefoon")
    fraction_ending = "ste|de|e"
    hour_words = "uur|u"
    clock_form, hour_form = "{} uur {}", "{} uur"
    periods = table("""
        seconde = duration-second; minuut = duration-minute; u, uur = duration-hour; dag = duration-day
        week = duration-week; mnd, maand = duration-month; jr, jaar = duration-year
    """)
    durations = table("u = duration-hour")
    before_names = word_set("St. ir. mr.")
    chapters = word_set("hoofdstuk psalm")
    sections = word_set("aflevering artikel bijlage boek deel fase figuur les seizoen stap tabel")
    before_code = "code|pincode"
    before_time = "om"
    before_date = word_set("op")
    more_months = table("febr = 2; sept = 9")
    month_words = word_set("jan")

    def early_rules(self) -> list[Rule]:
        return [
            Rule(rf"{START}({HOUR})u({MINUTE})\b", lambda m: self.clock(int(m[1]), int(m[2]), m)),
            Rule(rf"{START}({WHOLE})(?:ste|de|e)\b", lambda match: self.ordinal(value_of(match[1]))),
        ]

    def late_rules(self) -> list[Rule]:
        return [Rule(rf"{START}1[1-9][0-9]{{2}}{END}", self._year)]

    def fraction(self, above: int, below: int) -> str:
        return "een half" if (above, below) == (1, 2) else self.count(Amount(above), self.ordinal(below))

    def year(self, year: int) -> str:
        century, rest = divmod(year, 100)
        if not 11 <= century <= 19:
            return self.cardinal(year)
        return self.join(f"{self.cardinal(century)}honderd", self.cardinal(rest) if rest else "")

    def _year(self, match: Match) -> str | None:
        dated = word_before(match).lower() in (*_BEFORE_YEAR, *self.months) or is_in_years(match)
        return self.year(int(match[0])) if dated and word_after(match) not in ("euro", "mensen") else None


LANGUAGE = Dutch()
