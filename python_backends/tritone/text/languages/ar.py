"""Arabic."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import WORD_END, Amount, table, text_before, word_set
from tritone.text.reading import READ, START, Match, Rule

_HALF_DAYS = table("ص = صباحاً; م = مساءً")
_PARTS = table("""
    2 = نصف; 3 = ثلث|ثلثان|أثلاث; 4 = ربع|ربعان|أرباع; 5 = خمس|خمسان|أخماس; 6 = سدس|سدسان|أسداس
    7 = سبع|سبعان|أسباع; 8 = ثمن|ثمنان|أثمان; 9 = تسع|تسعان|أتساع; 10 = عشر|عشران|أعشار
""")


class Arabic(Language):
    code = "ar"
    decimal_comma = False
    words = table("""
        point = فاصلة; minus = سالب; to = إلى; plus = زائد; equals = يساوي; times = ضرب; divided = على
        less = أقل من; more = أكبر من; about = حوالي; per = لكل; dot = نقطة; slash = شرطة مائلة; dash = شرطة
        underscore = شرطة سفلية; number = رقم; & = و; @ = آت; # = رقم; § = الفقرة; or = أو
        ^ = أس {}; ^2 = تربيع; ^3 = تكعيب; √ = الجذر التربيعي للعدد; ∛ = الجذر التكعيبي للعدد
        ≠ = لا يساوي; ∞ = ما لا نهاية; π = باي
    """)
    # From three to ten a noun is plural, and above that it is singular again.
    nouns = table("""
        % = في المئة; ° = درجة|درجات|درجة|درجة; USD = دولار|دولارات|دولاراً|دولار; EUR = يورو
        GBP = جنيه|جنيهات|جنيهاً|جنيه; SAR = ريال|ريالات|ريالاً|ريال; USD/100, EUR/100 = سنت|سنتات|سنتاً|سنت
        GBP/100 = بنس|بنسات|بنساً|بنس; energy-kilowatt-hour = كيلوواط ساعة
    """)
    and_cents = " و "
    scales = table("ألف = ألف; مليون = مليون; مليار = مليار")
    units = table("""
        كم = kilometer; سم = centimeter; مم = millimeter; كغ, كغم, كجم = kilogram; مل = milliliter
        كم/س = speed-kilometer-per-hour; °م = celsius
    """)
    currencies = table("""
        ر.س = SAR; د.إ = AED; ج.م = EGP; د.ك = KWD; د.ب = BHD; د.أ = JOD; د.ع = IQD; د.ت = TND; د.ج = DZD
        د.ل = LYD; د.م = MAD; ر.ق = QAR; ر.ع = OMR; ر.ي = YER; ل.ل = LBP; ل.س = SYP; ج.س = SDG
    """)
    titles = table("د. = دكتور; أ.د. = الأستاذ الدكتور; ص.ب. = صندوق بريد")
    abbreviations = table("إلخ, الخ = إلى آخره; ق.م. = قبل الميلاد")
    labels = table("ص. = صفحة")
    feminine = "درج|دق|ساع|ثان|ثوان"
    before_feminine = table("""
        ثلاثة = ثلاث; أربعة = أربع; خمسة = خمس; ستة = ست; سبعة = سبع; ثمانية = ثماني; تسعة = تسع; عشرة = عشر
    """)
    periods = table("""
        ث, ثانية = duration-second; د, دقيقة = duration-minute; س, ساعة = duration-hour; يوم = duration-day
        أسبوع = duration-week; شهر = duration-month; سنة = duration-year
    """)
    before_names = word_set("د.")
    chapters = word_set("الفصل الباب الجزء القرن")
    sections = word_set("رقم صفحة الصفحة المادة")
    not_nouns = word_set(
        "إلى الى على حتى بعد قبل بين عند كان كانت هذا هذه زائد ناقص ضرب يساوي تساوي مقابل لكل"
    )
    before_code = "الرمز|رمز|البريدي"

    def early_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"(?:(?<=:[0-9]{{2}})|(?<=:[0-9]{{2}} ))[صم]{WORD_END}", lambda match: _HALF_DAYS[match[0]]
            ),
            Rule(r"هـ(?:(?<=[0-9]..)|(?<=[0-9] ..))(?!\w)", lambda _: "هجري"),
            Rule(rf"م(?:(?<=[0-9].)|(?<=[0-9] .)){WORD_END}", _era),
        ]

    def late_rules(self) -> list[Rule]:
        return [Rule(rf"{START}(?<![\w{READ}-])1 (?!ال)([ء-ي]{{3,12}}){WORD_END}", self._one)]

    def cardinal(self, number: int) -> str:
        # num2words ends a dual in the form that only stands before a noun.
        return re.sub("(مئت|ألف|مليون|مليار)ا$", r"\1ان", super().cardinal(number))

    def decimals(self, digits: str) -> str:
        return self.as_one_number(digits)

    def fraction(self, above: int, below: int) -> str:
        if str(below) not in _PARTS:
            return f"{self.cardinal(above)} على {self.cardinal(below)}"
        forms = _PARTS[str(below)].split("|")
        if above > min(len(forms), 2) and (len(forms) < 3 or above > 10):
            return f"{self.cardinal(above)} على {self.cardinal(below)}"
        return forms[above - 1] if above <= 2 else f"{self.cardinal(above)} {forms[2]}"

    def clock(self, hour: int, minute: int, match: Match) -> str:
        hours = "الواحدة" if hour % 12 == 1 else self.by_cldr(hour % 12 or 12, "ordinal-feminine")
        said = f"{hours} و {self.measure(Amount(minute), 'duration-minute')}" if minute else hours
        return (
            f"{said} مساءً"
            if 12 < hour < 24
            and not re.match(f" ?(?:مساء|{READ}(?![{READ}0-9]))", match.string[match.end() : match.end() + 6])
            else said
        )

    def exact_time(self, hour: int, minute: int, second: int, match: Match) -> str:
        return f"{self.clock(hour, minute, match)} و {self.measure(Amount(second), 'duration-second')}"

    def day(self, day: int, match: Match) -> str:
        return f"{self.by_cldr(day, 'ordinal-masculine')} من"

    def _one(self, match: Match) -> str | None:
        """One follows its noun."""
        if match[1] in self.not_nouns or match[1][0] == "و" or self.is_numbered(match):
            return None
        return f"{match[1]} واحد" + "ة" * match[1].endswith("ة")


def _era(match: Match) -> str | None:
    """The letter is also that of meters."""
    return "ميلادي" if re.search(r"(?:عام|سنة) [0-9]{3,4} ?$", text_before(match)) else None


LANGUAGE = Arabic()
