"""Hindi."""

from tritone.text.languages.base import Language
from tritone.text.languages.notation import END, WORD_END, is_in_years, table, value_of, word_set
from tritone.text.reading import START, Match, Rule

_FRACTIONS = {(1, 2): "आधा", (1, 3): "एक तिहाई", (2, 3): "दो तिहाई", (1, 4): "एक चौथाई", (3, 4): "तीन चौथाई"}


class Hindi(Language):
    code = "hi"
    decimal_comma = False
    words = table("""
        point = दशमलव; minus = माइनस; to = से; plus = प्लस; equals = बराबर; times = गुणा; divided = भाग
        less = लेस दैन; more = ग्रेटर दैन; about = लगभग; per = प्रति; dot = डॉट; slash = स्लैश; dash = डैश
        underscore = अंडरस्कोर; number = नंबर; & = और; @ = ऐट दी रेट; # = हैश; § = धारा; or = या
        over = बटा; ^ = की घात {}; ^2 = का वर्ग; ^3 = का घन; √ = वर्गमूल; ∛ = घनमूल; ≠ = बराबर नहीं; ∞ = अनंत
        π = पाई; www = डब्ल्यू डब्ल्यू डब्ल्यू
    """)
    nouns = table("""
        % = प्रतिशत; ° = डिग्री; INR = रुपया|रुपये; INR/100 = पैसा|पैसे; USD = डॉलर; EUR = यूरो; GBP = पाउंड
        USD/100, EUR/100 = सेंट; GBP/100 = पेंस; JPY = येन; KRW = वॉन; TRY = लीरा; TRY/100 = कुरुश
        NGN = नाइरा; NGN/100 = कोबो; BDT = टका; length-foot = फुट|फीट
    """)
    and_cents = " "
    scales = table("हज़ार, हजार = हज़ार; लाख = लाख; करोड़ = करोड़; अरब = अरब; मिलियन = मिलियन; बिलियन = बिलियन")
    magnitudes = table("l, lakh = 5; cr, crore = 7")
    more_months = table("अक्तू, अक्तूबर = 10; फर, फरवरी = 2; सितम्बर = 9; नवम्बर = 11; दिसम्बर = 12")
    units = table("""
        किमी, कि.मी. = kilometer; सेमी = centimeter; किग्रा = kilogram; किमी/घंटा = speed-kilometer-per-hour
        मिमी = millimeter; मिग्रा = milligram; mi = length-mile; in = length-inch; ac = area-acre
        pt = volume-pint; yrs = duration-year; hp = horsepower
    """)
    currencies = table("रु., रु, Rs., Rs = INR")
    titles = table("""
        डॉ., डा., डॉ॰ = डॉक्टर; प्रो. = प्रोफ़ेसर; पं. = पंडित; स्व. = स्वर्गीय; ई.पू. = ईसा पूर्व; इं., इंजी. = इंजीनियर
        कु. = कुमारी; ले., लेफ्टि. = लेफ्टिनेंट; कि.मी. = किलोमीटर; उ.प्र. = उत्तर प्रदेश; म.प्र. = मध्य प्रदेश
    """)
    labels = table("सं., नं. = नंबर; पृ. = पृष्ठ")
    hour_words = "बजे"
    clock_form, hour_form = "{} बजकर {} मिनट", "{} बजे"
    full_stop = "।"
    before_names = word_set("इं. कु. ले.")
    unit_words = word_set("in")
    periods = table("""
        सेकंड = duration-second; मिनट = duration-minute; घंटा, घंटे = duration-hour; दिन = duration-day
        माह, महीना = duration-month; वर्ष, साल = duration-year
    """)
    chapters = word_set("अध्याय भाग खंड कक्षा")
    before_code = "पिन|कोड|पिनकोड|ओटीपी|(?:आखिरी|आख़िरी|अंतिम)(?: \\S+)? अंक"
    ungrouped = True

    def early_rules(self) -> list[Rule]:
        endings = "व[ाी][ँं]|वें|वी|[लरथठ][ाीे]|st|nd|rd|th"
        return [
            Rule(
                rf"{START}([0-9]{{1,3}}(?:,[0-9]{{2,3}}){{1,3}}|[0-9]{{1,9}})-?({endings}){WORD_END}",
                self._ordinal,
            )
        ]

    def late_rules(self) -> list[Rule]:
        mobile = "[6-9][0-9]{9}(?<!000)"
        # A verb ends a sentence, so six digits that do are a postal code.
        postal = r"(?<=[\u0900-\u097f,] )[1-8][0-9]{5}(?<!00)(?=[।.\n]|$)"
        return [
            Rule(rf"{START}1[1-9][0-9]{{2}}{END}", self._year),
            Rule(rf"{START}(?:{mobile}|{postal}){END}", lambda match: self.digits(match[0])),
        ]

    def cardinal(self, number: int) -> str:
        return _respelled(self.by_cldr(number, "cardinal"))

    def is_fraction(self, above: int, below: int, match: Match) -> bool:
        return True

    def exact_time(self, hour: int, minute: int, second: int, match: Match) -> str:
        return self.join(self.cardinal(hour), "बजकर", *self.time_parts(hour, minute, second)[1:])

    def fraction(self, above: int, below: int) -> str:
        return _FRACTIONS.get((above, below)) or f"{self.cardinal(above)} बटा {self.cardinal(below)}"

    def mixed(self, whole: int, above: int, below: int) -> str:
        if (above, below) == (1, 2):
            return {1: "डेढ़", 2: "ढाई"}.get(whole) or f"साढ़े {self.cardinal(whole)}"
        return f"{self.cardinal(whole)} सही {self.cardinal(above)} बटा {self.cardinal(below)}"

    def year(self, year: int) -> str:
        century, rest = divmod(year, 100)
        if not 11 <= century <= 19:
            return self.cardinal(year)
        return self.join(self.cardinal(century), "सौ", self.cardinal(rest) if rest else "")

    def _ordinal(self, match: Match) -> str:
        masculine, ending = _respelled(self.by_cldr(value_of(match[1]), "ordinal-masculine")), match[2]
        if ending.isascii():
            return masculine
        if masculine.endswith("वाँ"):
            return masculine.removesuffix("वाँ") + (ending if ending[0] == "व" else "वाँ")
        return masculine[:-1] + ending[1]

    def _year(self, match: Match) -> str | None:
        earlier = match.string[max(match.start() - 12, 0) : match.start()].rstrip()
        following = match.string[match.end() : match.end() + 4]
        dated = earlier.endswith(("सन", "सन्", "वर्ष", "साल", *self.months)) or following.startswith(
            (" में", " ई", " से", " तक", " की", " का", " के")
        )
        return self.year(int(match[0])) if dated or is_in_years(match) else None


def _respelled(words: str) -> str:
    """CLDR has an older spelling of fifteen."""
    return words.replace("पन्द्रह", "पंद्रह")


LANGUAGE = Hindi()
