"""French."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import (
    END,
    HOUR,
    MINUTE,
    ROMAN,
    WHOLE,
    Amount,
    any_of,
    table,
    value_of,
    word_set,
)
from tritone.text.reading import START, Match, Rule

_ENDING = r"(?:i?[eè]me|[èe]?re|er|nde?|de|e)s?\b"
# Endings, some of them whole nouns. A final -e alone says too little.
_FEMININE = """
    tion sion té ance ence ette elle ille ure onne enne ine ise ose euse ée ie ue ade nde ière che sse ce
    te pe ve fois nuit maison saison raison chanson leçon voix fleur erreur couleur sœur mère femme page
    image plage chambre table école salle lettre fenêtre ligne cuillère phrase banane orange pizza pomme
    gomme somme guerre pierre terre histoire victoire poire clé clef dent robe chaise fraise église valise
    dame lame gamme larme ferme forme règle étoile huile cause pause course bourse épaule balle barre gare
    guitare forêt souris brebis croix noix peau loi offre œuvre montre rencontre affaire paire"""
_MASCULINE = """
    compte texte site poste geste reste acte vote doute pilote adulte iste groupe type principe service
    exercice office indice espace silence prince pouce monde stade grade musée lycée trophée côté comité
    traité invité député domaine magazine capitaine dimanche élève rêve fleuve disque casque risque chèque
    cimetière mille portefeuille parapluie génie incendie athlète homme gramme parterre uniforme
    drapeau chapeau emploi accident incident président résident"""


class French(Language):
    code = "fr"
    words = table("""
        point = virgule; minus = moins; to = à; plus = plus; equals = égale; times = fois
        divided = divisé par; less = inférieur à; more = supérieur à; about = environ; per = par; dot = point
        slash = slash; dash = tiret; underscore = tiret bas; number = numéro; & = et; @ = arobase; # = dièse
        § = paragraphe; or = ou
        over = sur; ^ = puissance {}; ^2 = au carré; ^3 = au cube; √ = racine carrée de
        ∛ = racine cubique de; ≠ = différent de; ∞ = infini; π = pi
    """)
    nouns = table("""
        % = pour cent; ° = degré|degrés; USD = dollar|dollars; EUR = euro|euros; GBP = livre|livres
        USD/100 = cent|cents; EUR/100, CHF/100 = centime|centimes; GBP/100 = penny|pence; CHF = franc|francs
    """)
    and_cents = " et "
    scales = table("""
        million, millions, m = million|millions; milliard, milliards, md, mds = milliard|milliards
    """)
    of = "de"
    units = table(
        "ko, Ko = kilobyte; Mo = megabyte; Go = gigabyte; To = terabyte; ct, cts = EUR/100; ¢ = USD/100"
    )
    titles = table("""
        M., mr., Mr = monsieur; MM. = messieurs; mme., Mme = madame; Mmes = mesdames; Mlle = mademoiselle
        Mlles = mesdemoiselles; Drs = docteurs; Sts = saints; Vve = veuve; Ets = établissements
        dr., Dr = docteur; Pr., Pr = professeur; Mgr = monseigneur; st., St = saint; Ste = sainte
        jr. = junior; co., Cie = compagnie; ltd. = limitée; p. ex. = par exemple; c.-à-d. = c'est-à-dire
        env. = environ; av. = avenue; bd, bd. = boulevard; cf. = voir
    """)
    abbreviations = table("etc. = et cetera; av. j.-c. = avant jésus-christ; apr. j.-c. = après jésus-christ")
    labels = table("""
        no. = numéro; p. = page; pp. = pages; art. = article; chap. = chapitre; tél. = téléphone
    """)
    feminine = r"heure|minute|\w*seconde|livre|tonne|roupie|kilocalorie|semaine|once|couronne"
    before_feminine = table("un = une")
    hour_words = "heures?|h"
    periods = table("""
        seconde = duration-second; mn, minute = duration-minute; heure = duration-hour; j, jour = duration-day
        sem, semaine = duration-week; mois = duration-month; an = duration-year
    """)
    agreement = (
        (rf"\w*{any_of(_MASCULINE.split())}s?|étés?", {}),
        (rf"\w*{any_of(_FEMININE.split())}s?|(?:main|part|mer|fin|mort|eau)s?", before_feminine),
    )
    not_nouns = word_set("reste donne contre entre cette elle une")
    before_names = word_set("M. MM. Pr Pr. St Ste st.")
    chapters = word_set("an chant chap chapitre psaume tome vol volume")
    sections = word_set("""
        acte annexe article épisode étape figure leçon ligne livre niveau numéro page partie phase saison
        scène section tableau titre type version""")
    before_code = "code"
    before_date = word_set("le du au")
    day_mark = "(?:er)?"
    more_months = table("jan = 1; fév, fev = 2; juill = 7; sep = 9; dec = 12")
    month_words = word_set("jan sept")
    fraction_ending = "(?:i?[eè]me|e)s?"

    def early_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"{START}({HOUR}) ?h ?({MINUTE}){END}",
                lambda m: self.clock(int(m[1]), int(m[2]), m),
            ),
            Rule(rf"{START}({WHOLE})({_ENDING})", self._ordinal),
        ]

    def word_rules(self) -> list[Rule]:
        return [Rule(r"St(?<!\w..)(e?)(?=-[A-ZÉ])", lambda match: f"saint{match[1]}")]

    def numeral_rules(self) -> list[Rule]:
        return [Rule(rf"\b({ROMAN})(?![a-z]\w\w\w)((?<=\bI)(?:er|re)\b|(?<!\bI)(?:ème|e)\b)", self._ordinal)]

    def ordinal(self, number: int) -> str:
        return re.sub("(vingt|cent|illion|illiard)sième", r"\1ième", super().ordinal(number)).removeprefix(
            "un "
        )

    def decimals(self, digits: str) -> str:
        return self.as_one_number(digits)

    def part_of(self, fraction: str, unit: str, mixed: bool = False) -> str:
        if fraction != "un demi":
            return super().part_of(fraction, unit, mixed)
        noun = self.unit_name(unit)
        return f"{self.quantity(Amount(1), noun)} demi-{noun}"

    def phone_group(self, digits: str) -> str:
        return self.integer(digits) if len(digits) == 2 else self.digits(digits)

    def millions_of(self, number: str, noun: str) -> str:
        return f"{number} d'{noun}" if noun[0] in "aeiouh" else super().millions_of(number, noun)

    def fraction(self, above: int, below: int) -> str:
        noun = {2: "demi", 3: "tiers", 4: "quart"}.get(below) or self.ordinal(below)
        return self.count(Amount(above), f"{noun}|{noun.removesuffix('s')}s")

    def clock(self, hour: int, minute: int, match: Match) -> str:
        minutes = self.quantity(Amount(minute), "minute") if minute else ""
        return self.join(self.count(Amount(hour), "heure|heures"), minutes)

    def day(self, day: int, match: Match) -> str:
        return "premier" if day == 1 else self.cardinal(day)

    def _ordinal(self, match: Match) -> str | None:
        number, ending = value_of(match[1]), match[2].removesuffix("s")
        if "d" in ending:
            return f"secon{match[2].removeprefix('n')}" if number == 2 else None
        return ("première" if number == 1 and ending.endswith("re") else self.ordinal(number)) + match[2][
            len(ending) :
        ]


LANGUAGE = French()
