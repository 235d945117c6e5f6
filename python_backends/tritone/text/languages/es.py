"""Spanish."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import WHOLE, Amount, any_of, table, value_of, with_ending, word_set
from tritone.text.reading import START, Match, Rule, word_after, word_before

_MASCULINE = r"\w*(?:grama|blema|tema|oema|quema)|águila|alma|área|arma|aula|clima|día|idioma|mapa|planeta"
_FEMININE = """
    calle clase flor foto frase fuente imagen imágen llave ley luz madre mano moto mujer noche parte red
    serie tarde vece vez"""
_AFTER_DEGREES = word_set("bajo centígrados celsius de en con y a o al norte sur este oeste")


class Spanish(Language):
    code = "es"
    words = table("""
        point = punto; minus = menos; to = a; plus = más; equals = igual a; times = por; divided = entre
        less = menor que; more = mayor que; about = aproximadamente; per = por; dot = punto; slash = barra
        dash = guion; underscore = guion bajo; number = número; & = y; @ = arroba; # = numeral; § = sección
        or = o
        over = sobre; ^ = elevado a {}; ^2 = al cuadrado; ^3 = al cubo; √ = raíz cuadrada de
        ∛ = raíz cúbica de; ≠ = distinto de; ∞ = infinito; π = pi
    """)
    nouns = table("""
        % = {} por ciento; ° = grado|grados; USD = dólar|dólares; EUR = euro|euros; GBP = libra|libras
        MXN = peso|pesos; USD/100, MXN/100 = centavo|centavos; EUR/100 = céntimo|céntimos
        GBP/100 = penique|peniques; KRW = won|wones; ESP = peseta|pesetas; CRC = colón|colones
    """)
    and_cents = " con "
    scales = table("m, mill = millón|millones; billón = billón|billones; mil millones = mil millones")
    magnitudes = table("mil = 3")
    of = "de"
    titles = table("""
        sr. = señor; sra. = señora; srta. = señorita; sres. = señores; dr. = doctor; dra. = doctora
        prof. = profesor; lic. = licenciado; ing. = ingeniero; Dña. = doña; st., Sto. = santo; Sta. = santa
        co., cía. = compañía; jr. = junior; ltd. = limitada; avda., av. = avenida; p. ej. = por ejemplo
        Mª, M.ª = maría; aprox. = aproximadamente; ee. uu. = estados unidos
    """)
    abbreviations = table("""
        etc. = etcétera; ud. = usted; uds. = ustedes; a. C. = antes de cristo; d. C. = después de cristo
    """)
    labels = table("""
        n.º, nº, n°, núm. = número; pág., p. = página; págs., pp. = páginas; art. = artículo; cap. = capítulo
        tel. = teléfono
    """)
    feminine = (
        "hora|libra|tonelada|hectárea|rupia|kilocaloría|milla|onza|yarda|semana|peseta|corona|lira|revoluci"
    )
    before_noun = table("veintiuno = veintiún; uno = un")
    before_feminine = table("uno = una")
    hour_words = "horas|hrs?|h"
    date_form = "{day} de {month} de {year}"
    date_link = "de"
    day_mark = r"(?:\.?[º°])?"
    more_months = table("sep, set = 9")
    month_words = word_set("mar set")
    before_date = word_set("el del al")
    before_time = "las|la"
    half_days = table("a = {} de la mañana; p = {} de la tarde")
    units = table("cts, ctvs, ¢ = USD/100; seg = duration-second; gr = gram")
    unit_words = word_set("ha")
    periods = table("""
        segundo = duration-second; minuto = duration-minute; hora = duration-hour; día = duration-day
        sem, semana = duration-week; mes = duration-month; año = duration-year
    """)
    agreement = (
        (rf"(?:{_MASCULINE})(?:e?s)?", before_noun),
        (
            rf"\w+as?|(?:\w*(?:[csx]i[oó]n|[dt]ad|tud|umbre)|{any_of(_FEMININE.split())})(?:e?s)?",
            before_feminine,
        ),
        (r"\w+", before_noun),
    )
    not_nouns = word_set("""
        a al ante bajo como con contra cuando de del desde donde el en entre era es está fue ha hacia
        hasta hay igual la las le lo los más me menos ni no para pero por que se según será si sin sobre
        son su tiene un una vale ya""")
    before_names = word_set("st. Sto. Sta.")
    chapters = word_set("año canto cap capítulo salmo siglo siglos tomo vol volumen")
    sections = word_set("""
        acto anexo artículo canal episodio escena fase figura grupo lección libro línea nivel número
        página parte paso sala sección tabla temporada tipo título versión""")
    before_code = r"código(?: postal)?|c\.?p\.?|clave"
    fraction_ending = "av[oa]s?"

    def early_rules(self) -> list[Rule]:
        ending = r"\.?[ºª]s?|°|\.?er|(?:r|d|t|m|v|n)?[oa]s?"
        return [Rule(rf"{START}(?!0)({WHOLE})({ending})(?!\w)", self._ordinal)]

    def cardinal(self, number: int) -> str:
        return super().cardinal(number).replace("veintiuno m", "veintiún m").replace("uno m", "un m")

    def quantity(self, amount: Amount, noun: str) -> str:
        said = self.number(amount) if noun == self.nouns["%"] else super().quantity(amount, noun)
        feminine = re.match(self.feminine, noun) and not amount.fraction
        return re.sub("ientos(?!.*illones)", "ientas", said) if feminine else said

    def agreeing(self, amount: Amount, noun: str, match: Match) -> str:
        named = amount.whole == 1 and word_before(match).lower() in ("el", "del", "al")  # "el 1 gana"
        return self.number(amount) if named else super().agreeing(amount, noun.lower(), match)

    def ordinal(self, number: int) -> str:
        return self.by_cldr(number, "ordinal-masculine").removeprefix("un ")

    def fraction(self, above: int, below: int) -> str:
        noun = {2: "medio", 3: "tercio"}.get(below) or self.ordinal(below).replace(" ", "")
        if 10 < below < 100:
            stem = self.cardinal(below).replace(" y ", "i").translate(str.maketrans("éó", "eo"))
            noun = with_ending(stem, {"uno": "unavo", "a": "avo", "": "avo"})
        return self.count(Amount(above), f"{noun}|{noun}s")

    def part_of(self, fraction: str, unit: str, mixed: bool = False) -> str:
        if fraction != "un medio":
            return super().part_of(fraction, unit, mixed)
        noun = self.unit_name(unit)
        return f"{'media' if re.match(self.feminine, noun) else 'medio'} {noun}"

    def in_half_day(self, said: str, hour: int, half: str) -> str:
        night = hour == 12 if half == "a" else 8 <= hour < 12
        return f"{said} de la noche" if night else super().in_half_day(said, hour, half)

    def mixed(self, whole: int, above: int, below: int) -> str:
        return super().mixed(whole, above, below).replace("un medio", "medio")

    def clock(self, hour: int, minute: int, match: Match) -> str:
        hours = self.quantity(Amount(hour), "hora")
        return f"{hours} y {self.cardinal(minute)}" if minute else self._hours(hour, match)

    def day(self, day: int, match: Match) -> str:
        return "primero" if day == 1 and match[0][-1] in "º°" else self.cardinal(day)

    def roman(self, number: int, match: Match) -> str | None:
        before = word_before(match)
        if number > 10:
            return super().roman(number, match)
        if not before[:1].isupper() or (len(match[0]) == 1 and match.string.startswith(". ", match.end())):
            return super().roman(number, match)
        return (
            self.by_cldr(number, "ordinal-feminine")
            if before.endswith(("a", "Isabel"))
            else self.ordinal(number)
        )

    def _hours(self, hour: int, match: Match) -> str:
        named = hour > 12 or hour == 0 or "h" in match[0]
        return self.count(Amount(hour), "hora|horas") if named else self.quantity(Amount(hour), "hora")

    def _ordinal(self, match: Match) -> str | None:
        following = word_after(match)
        if match[2] == "°" and not (
            following.islower()
            and following not in _AFTER_DEGREES
            and word_before(match).lower() in ("el", "del", "al", "su", "")
        ):
            return None
        ending = match[2].removesuffix("s")
        kind = (
            "feminine" if ending[-1] in "aª" else "masculine-adjective" if ending[-1] in "r°" else "masculine"
        )
        return (
            self.by_cldr(value_of(match[1]), f"ordinal-{kind}").removeprefix("un ") + match[2][len(ending) :]
        )


LANGUAGE = Spanish()
