"""Portuguese, with Brazil's numbers."""

import re

from tritone.text.languages.base import Language, spelled
from tritone.text.languages.notation import END, HOUR, MINUTE, WHOLE, Amount, table, value_of, word_set
from tritone.text.reading import START, Match, Rule, word_before

_RANKED = (
    "andar|aniversário|ano|colocado|dia|lugar|semestre|tempo|trimestre|turno"  # before these, ° is for º
)
_MASCULINE = r"dia|mapa|planeta|idioma|clima|cinema|\w*(?:grama|blema|tema|oema|quema)"
_FEMININE = (
    "chave|classe|colher|cor|flor|foto|frase|lei|luz|mãe|mão|moto|mulher|noite|parte|rede|série|tarde|vez"
)


class Portuguese(Language):
    code = "pt"
    words = table("""
        point = vírgula; minus = menos; to = a; plus = mais; equals = igual a; times = vezes
        divided = dividido por; less = menor que; more = maior que; about = cerca de; per = por; dot = ponto
        slash = barra; dash = hífen; underscore = sublinhado; number = número; & = e; @ = arroba; # = cardinal
        § = parágrafo; or = ou
        over = sobre; ^ = elevado a {}; ^2 = ao quadrado; ^3 = ao cubo; √ = raiz quadrada de
        ∛ = raiz cúbica de; ≠ = diferente de; ∞ = infinito; π = pi
    """)
    nouns = table("""
        % = {} por cento; ° = grau|graus; USD = dólar|dólares; EUR = euro|euros; GBP = libra|libras
        BRL = real|reais; USD/100, EUR/100 = cêntimo|cêntimos; GBP/100 = péni|pence
        BRL/100 = centavo|centavos
    """)
    and_cents = " e "
    scales = table("""
        mi = milhão|milhões; bi = bilhão|bilhões; tri = trilhão|trilhões; bilião = bilião|biliões
        mil milhões = mil milhões
    """)
    magnitudes = table("mil = 3")
    of = "de"
    titles = table("""
        sr. = senhor; sra. = senhora; srta. = senhorita; dr. = doutor; dra. = doutora; prof. = professor
        profa. = professora; eng. = engenheiro; st., Sto. = santo; Sta. = santa; co., cia. = companhia
        jr. = júnior; ltd., ltda. = limitada; av. = avenida; p. ex. = por exemplo; aprox. = aproximadamente
        séc. = século
    """)
    abbreviations = table("etc. = etcétera; a.C. = antes de cristo; d.C. = depois de cristo")
    labels = table("""
        n.º, nº, n° = número; pág., p. = página; art. = artigo; cap. = capítulo; tel. = telefone
        ext. = extensão
    """)
    feminine = "hora|libra|tonelada|[Rr]upia|quilocaloria|milha|onça|jarda|semana|coroa|lira|revoluç"
    before_feminine = table("um = uma; dois = duas")
    hour_words = "horas|h"
    date_form = "{day} de {month} de {year}"
    date_link = "de"
    day_mark = r"(?:\.?[º°])?"
    month_words = word_set("dez mar out set")
    before_date = word_set("dia em até")
    before_time = "às|as|das"
    units = table("¢ = BRL/100; seg = duration-second")
    periods = table("""
        segundo = duration-second; minuto = duration-minute; hora = duration-hour; dia = duration-day
        sem, semana = duration-week; mês = duration-month; ano = duration-year
    """)
    agreement = (
        (rf"(?:{_MASCULINE})s?", {}),
        (
            rf"\w+(?:a|ã|(?:(?<!cora)ç|[is]s)(?:ão|õe)|dade|age[mn])s?|(?:{_FEMININE})(?:e?s)?",
            before_feminine,
        ),
    )
    not_nouns = word_set(
        "as da das na nas para pela pelas contra era estava tinha fica ela uma sua ainda agora"
    )
    before_names = word_set("st. Sto. Sta.")
    chapters = word_set("canto cap capítulo salmo séc século séculos tomo vol volume")
    sections = word_set("""
        anexo artigo ato aula canal cena dia episódio etapa fase figura lição linha livro nível número
        página parte passo sala seção tabela temporada tipo título versão""")
    before_code = "código|cep|senha"
    fraction_ending = " ?avos"

    def early_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"{START}({HOUR})h({MINUTE}){END}",
                lambda m: self.clock(int(m[1]), int(m[2]), m),
            ),
            Rule(rf"{START}(?!0)({WHOLE})(\.?[ºª]|[oa]|°(?= (?:{_RANKED})\b))(s?)(?!\w)", self._ordinal),
        ]

    def cardinal(self, number: int) -> str:
        """Of the groups of three digits only the last has an "e" before it, if it is small or round."""
        scale = 1000 ** ((len(str(number)) - len(str(number).rstrip("0"))) // 3)
        last = number // scale % 1000
        if not (higher := number - last * scale):
            return spelled(number, "pt_BR")
        link = "e" if last < 100 or last % 100 == 0 else ""
        first = re.sub("(ão|ões|mil) e ", r"\1 ", self.cardinal(higher))
        return self.join(first, link, self.cardinal(last * scale))

    def ordinal(self, number: int) -> str:
        return (
            super().ordinal(number)
            if number < 2000
            else self.by_cldr(number, "ordinal-masculine").removeprefix("um ")
        )

    def quantity(self, amount: Amount, noun: str) -> str:
        said = super().quantity(amount, noun)
        feminine = re.match(self.feminine, noun) and not amount.fraction
        return re.sub("entos(?!.*ões)", "entas", said) if feminine else said

    def is_fraction(self, above: int, below: int, match: Match) -> bool:
        return 0 < above < below <= 10**6 or super().is_fraction(above, below, match)

    def part_of(self, fraction: str, unit: str, mixed: bool = False) -> str:
        if fraction != "um meio":
            return super().part_of(fraction, unit, mixed)
        noun = self.unit_name(unit)
        return f"{'meia' if re.match(self.feminine, noun) else 'meio'} {noun}"

    def section(self, number: int, word: str) -> str:
        if number > 10:
            return self.cardinal(number)
        return self._feminine(number) if word.endswith(("a", "parte", "fase", "ão")) else self.ordinal(number)

    def plural(self, amount: Amount) -> str:
        return "one" if amount.whole == 1 else "other"

    def fraction(self, above: int, below: int) -> str:
        if below > 10 and str(below).rstrip("0") != "1":
            return f"{self.cardinal(above)} {self.cardinal(below)} avos"
        noun = {2: "meio", 3: "terço"}.get(below) or self.ordinal(below)
        return self.count(Amount(above), f"{noun}|{noun}s")

    def mixed(self, whole: int, above: int, below: int) -> str:
        return super().mixed(whole, above, below).replace("um meio", "meio")

    def clock(self, hour: int, minute: int, match: Match) -> str:
        if not minute:
            return self.count(Amount(hour), "hora|horas")
        return f"{self.quantity(Amount(hour), 'hora')} e {self.cardinal(minute)}"

    def day(self, day: int, match: Match) -> str:
        return "primeiro" if day == 1 else self.cardinal(day)

    def roman(self, number: int, match: Match) -> str | None:
        before = word_before(match)
        initial = len(match[0]) == 1 and match.string.startswith(". ", match.end())
        if number > 10 or initial or not before[:1].isupper():
            return super().roman(number, match)
        return self._feminine(number) if before.endswith(("a", "Isabel")) else self.ordinal(number)

    def _feminine(self, number: int) -> str:
        return re.sub(r"o\b", "a", self.ordinal(number))

    def _ordinal(self, match: Match) -> str:
        return (self._feminine if match[2][-1] in "aª" else self.ordinal)(value_of(match[1])) + match[3]


LANGUAGE = Portuguese()
