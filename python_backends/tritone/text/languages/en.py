"""English."""

import re

from tritone.text.languages.en_calendar import EnglishCalendar
from tritone.text.languages.notation import (
    END,
    Amount,
    table,
    text_after,
    text_before,
    value_of,
    with_ending,
    word_set,
)
from tritone.text.reading import READ, START, Match, Rule, word_after, word_before

_OPENERS = word_set("""
    A An And After As At But For He Her His How I If In It Its My No Now On Our She So That The Their Then
    There These They This Those We What When Where Who Why Yes You Your Please Turn Go Take Come Call Do
    Is Are""")
_NOT_NOUNS = word_set("a an and at by each for from in is of on or per to was with")
_RULERS = word_set("""
    alexander alfonso benedict boniface catherine charles christian clement constantine edward elizabeth
    ferdinand francis frederick george gregory gustav henry innocent ivan james john leo leopold louis
    ludwig mary napoleon nicholas otto paul peter philip pius ramses richard robert wilhelm william""")
_STATES = """AL|AK|AZ|AR|CA|CO|CT|DC|DE|FL|GA|HI|IA|ID|IL|IN|KS|KY|LA|MA|MD|ME|MI|MN|MO|MS|MT|NC|ND|NE|NH|\
NJ|NM|NV|NY|OH|OK|OR|PA|RI|SC|SD|TN|TX|UT|VA|VT|WA|WI|WV|WY"""
_RATES = table("fps = frames per second; dB = decibels; mAh = milliamp hours")
_GROUPED = "[0-9]{1,3}(?:,[0-9]{3}| 0[0-9]{2}){1,4}"
_PLURAL = {"y": "ies", "x": "xes", "": "s"}
_ROAD = "St|Street|Ave|Avenue|Rd|Road|Blvd|Boulevard|Ln|Lane|Dr|Drive|Hwy|Expy|Pkwy|Way|Court|Place"
_STREET = rf"(?: [NSEW]\.?)?(?: [A-Z0-9][a-z0-9]{{1,20}}){{1,3}} (?:{_ROAD})\b"
_BEFORE_SAINT = word_set("Bury East Fort Lady Lake Lord Mount Mr Mrs Miss North Old Port Rue Sir South West")
_TIMED = re.compile(
    rf"(?i)\b(?:in|for|after|every|took|takes|within|waits?|waited|lasts|lasted) (?:[0-9]+{READ}+)?$"
)
_ABOUT_TIME = re.compile(
    rf"(?i)(?:\b(?:delay|duration|elapsed|fast|interval|lap|latency|pause|sleep|slow|time|wait)[^.]*"
    rf"|\b(?:about|around|just|only|over|than|under|up to) |[0-9]{READ}+|[~<>≈])$"
)
_AFTER_SECONDS = word_set(
    "ago ahead behind clip delay faster gap interval later left long pause remaining slower timeout video"
)
_BEFORE_SHILLINGS = re.compile(
    r"(?:£[0-9,]+\.?|[0-9]l\.|(?i:\b(?:cost|paid|price|sold for|wages of|worth)),?) $"
)
_SEVERAL = re.compile(
    r"(?:[a-z,] [A-Z]\w*|[a-z][A-Z]\w*"
    r"|\b(?:[Tt]he|by|all|some|many|two|three|four|five|pair of|[0-9]s (?:and|or))) $"
)
_RATED = re.compile(
    r"(?i)\b(?:rat(?:ed|ing)|scor(?:e|ed|es|ing)|(?:give|gave) it|solid)(?: is| of| an?|:)? $"
)
_AFTER_ONE = word_set(
    "and begins covers ended in is of to diabetes error errors"
)  # no pronoun comes before these
_PEOPLE = word_set("""
    copies customers dollars downloads euros followers homes households jobs members people pounds residents
    shares subscribers tonnes tons units users viewers views visitors voters votes years""")
_TITLE_OR_ROAD = {"st": ("saint", "street"), "dr": ("doctor", "drive")}


class English(EnglishCalendar):
    code = "en"
    decimal_comma = False
    words = table("""
        point = point; minus = minus; to = to; plus = plus; equals = equals; times = times
        divided = divided by; less = less than; more = greater than; about = about; per = per; dot = dot
        slash = slash; dash = dash; underscore = underscore; number = number; & = and; @ = at; # = hash
        § = section; or = or; equal = equal to; www = double you double you double you
        over = over; ^ = to the power of {}; ^2 = squared; ^3 = cubed; √ = square root of; ∛ = cube root of
        ≠ = is not equal to; ∞ = infinity; π = pi; N = north; S = south; E = east; W = west
    """)
    nouns = table("""
        % = percent; ° = degree|degrees; USD = dollar|dollars; EUR = euro
        GBP = pound sterling|pounds sterling; USD/100, EUR/100, CAD/100, AUD/100 = cent|cents
        GBP/100 = penny|pence; JPY = yen; KRW = won; CNY = yuan; INR = rupee|rupees; RUB = ruble|rubles
        CAD = canadian dollar|canadian dollars; AUD = australian dollar|australian dollars
    """)
    scales = table("""
        thousand, k = thousand; million, m, mn, mil, mln = million; billion, b, bn, bil, bln = billion
        trillion, t, tn, trn = trillion; lakh, lakhs = lakh; crore, crores, cr = crore
    """)
    units = table("""
        yds = length-yard; mi = length-mile; ¢ = USD/100; cu ft, cu. ft = cubic-foot
        psi = pound-force-per-square-inch
        fl oz, fl. oz = fluid-ounce; tsp = teaspoon; tbsp, Tbsp = tablespoon
        sq ft, sq. ft = square-foot; sq mi = square-mile; sq km = square-kilometer; sq m = square-meter
        hrs = duration-hour; mins = duration-minute; secs = duration-second; yrs = duration-year
        wk, wks = duration-week; mos = duration-month
        MPH = speed-mile-per-hour; mpg = consumption-mile-per-gallon; hp = horsepower; kgs = kilogram
        px = graphics-pixel; gb, Gb = gigabyte; mb = megabyte
    """)
    titles = table("""
        mr., Mr = mister; mrs., Mrs = misess; Ms., Ms = miz; drs. = doctors; prof., Prof = professor
        capt. = captain; Col. = colonel; Gen. = general; Hon. = honorable; lt. = lieutenant; maj. = major
        Rev. = reverend; sgt. = sergeant; Gov. = governor; Sen. = senator; Rep. = representative
        Pres. = president; Adm. = admiral; Cpl. = corporal; Fr. = father; messrs. = messieurs; Ft. = fort
        Mt., Mt = mount; co. = company; ltd., Ltd = limited; jr., Jr = junior; Sr. = senior; esq. = esquire
        e.g. = for example; i.e. = that is; vs., vs = versus; approx. = approximately; cf. = compare
        dept. = department; govt. = government; Univ. = university; w/o = without; a.k.a. = also known as
        Ph.D., PhD = p h d; Inc., Inc = incorporated; Corp. = corporation; Bros. = brothers
        Ave., Ave = avenue; Blvd., Blvd = boulevard; Rd., Rd = road; Ln. = lane; Hwy. = highway
        Tues., Tue. = tuesday; Thurs., Thu. = thursday; Fri. = friday; Mon. = monday
        Expy, Expy. = expressway; Pkwy, Pkwy. = parkway
    """)
    abbreviations = table("etc., etc = et cetera; et al. = and others; misc. = miscellaneous")
    labels = table("""
        no. = number; nos. = numbers; p. = page; pp. = pages; vol. = volume; ch., chap. = chapter
        fig. = figure; sec. = section; art. = article; apt. = apartment; ste. = suite; rm. = room
        ext. = extension; tel. = telephone; ca. = circa; est. = established; eq. = equation; ver. = version
    """)
    periods = table("""
        second = duration-second; minute = duration-minute; hour = duration-hour; day = duration-day
        week = duration-week; month = duration-month; year = duration-year; night = duration-night
        mile = length-mile; gallon = volume-gallon
    """)
    before_names = word_set("Adm. Col. Fr. Ft. Gen. Gov. Hon. Mt Mt. Pres. Rep. Rev. Sen. maj.")
    after_names = word_set("co. Ave Ave. Ln. Rd Rd. Sr.")
    chapters = word_set("bowl canto chap chapter chapters psalm sonnet stanza vol vols volume volumes")
    sections = word_set("""
        act annex appendix article book ch class day division episode fig figure flat gate grade lesson level
        mark part phase room scene season seat section stage step table tier title track type war
        acts apartment apt books parts platform suite unit issue lecture module page question verse""")
    before_code = (
        "(?:code|passcode|pin|otp) is|code|zip|postcode|passcode|extension|ext|dial"
        "|(?:card|account|number) end(?:ing|s) (?:in|with)"
    )
    magnitudes = table("mm = 6")
    fraction_ending = "(?:st|nd|rd|th)s?"

    def early_rules(self) -> list[Rule]:
        return [
            *super().early_rules(),
            Rule(rf"d(?<={READ}.)\b(?:\.(?=,| [a-z]))?", _pence),
            Rule(
                rf"{START}([0-9]{{1,2}}) ?ft\.? ([0-9]{{1,2}}) ?in\b(?:\.(?= [a-z]))?", self._feet_and_inches
            ),
            Rule(rf"{START}([0-9]{{1,2}}) ?([sd])\b(\.(?=,| [0-9a-z{READ}]))?", self._old_money),
            Rule(rf"{START}([0-9]{{1,5}})l\.(?= {READ}|,| (?!of )[a-z])", self._old_pounds),
            Rule(
                rf"{START}([0-9]{{3,4}})(?={_STREET}|\([a-z]\))",
                self._in_pairs,
            ),
            Rule(
                rf"{START}([0-9]{{1,15}}|{_GROUPED})(?i:st|nd|rd|th)(s?)\b",
                self._ordinal,
            ),
            Rule(
                rf"(?=['’0-9])(?:(?<!\w)['’])?{START}([0-9]{{1,3}}(?:,000){{1,4}}|[0-9]{{1,4}})['’]?s\b",
                self._plural,
            ),
            Rule(rf"{START}([0-9]{{1,2}})['’′] ?(1[01]|[0-9])(?:\"|”|″|''|(?![0-9\w]))", self._height),
            Rule(
                rf"{START}([0-9]{{1,4}}(?= ?in\. [a-z]|in\b|″))"
                r" ?(?:in(?:\.(?= [a-z]))?|″)",
                lambda m: self.count(Amount(int(m[1])), "inch|inches"),
            ),
            Rule(rf"{START}([0-9]{{1,3}}(?:\.[0-9]{{1,3}})?)([\"”′])(?!\w)", self._length),
            Rule(rf"{START}(?<![\w-])([1-9][0-9])p\b(?!\.m)", lambda m: f"{self.cardinal(int(m[1]))} pence"),
            Rule(
                r"[x×](?:(?<=[0-9]{2}.)|(?<=[0-9]{2} .))(?= ?[0-9]{2})|x(?<=[0-9]x)(?=[0-9])(?<!\b0x)", _cross
            ),
            Rule(r"[x×](?<=[0-9].)(?!\w)", lambda _: "times"),
            Rule(r"(?:fps|dB|mAh)\b", _rate),
        ]

    def late_rules(self) -> list[Rule]:
        return [
            Rule(r":(?<=[0-9].)(?=[0-9])", _colon),
            Rule(r"[KMBkm](?<=[0-9].)\b(?![-'’])", self._magnitude),
            Rule(rf"{START}(?<=\b(?:{_STATES}) )[0-9]{{5}}{END}", lambda m: self.digits(m[0])),
            Rule(rf"{START}(?:911|999|112){END}", self._emergency),
            *super().late_rules(),
        ]

    def word_rules(self) -> list[Rule]:
        return [
            Rule(r"[SsDd](?<!\w.)[TtRr](?:(?<=(?i:st|dr))(\.)|(?<=St|Dr)\b(?!['’-]))", self._title_or_road),
            Rule(
                rf"[NSEW](?<={READ} .)\b\.?(?=(?: [A-Z][a-z]{{1,20}}| {READ}{{3,5}}){{1,2}} (?i:{_ROAD})\b)",
                lambda m: self.words[m[0][0]],
            ),
            Rule(
                r"[wA-G](?<!\w.)(?:(?<=w)/(?= )|(?<!w)#(?!\w))",
                lambda m: "with" if m[0] == "w/" else f"{m[0][0]} sharp",
            ),
        ]

    def numeral_rules(self) -> list[Rule]:
        return [Rule(r"\bWW(II?)\b", lambda match: f"world war {self.cardinal(len(match[1]))}")]

    def phone_group(self, digits: str) -> str:
        return self.cardinal(int(digits)) if digits in ("800", "900") else self.digits(digits)

    def plural(self, amount: Amount) -> str:
        return "one" if amount == Amount(1) else "other"

    def is_adjective(self, match: Match) -> bool:
        following = word_after(match)
        return word_before(match).lower() in ("a", "an") and following != "" and following not in _NOT_NOUNS

    def fraction(self, above: int, below: int) -> str:
        noun = {2: "half", 4: "quarter"}.get(below) or self.ordinal(below).removeprefix("one ")
        return self.count(Amount(above), f"{noun}|{noun}s".replace("halfs", "halves"))

    def part_of(self, fraction: str, unit: str, mixed: bool = False) -> str:
        if mixed:
            return super().part_of(fraction, unit, mixed)
        noun = self.unit_name(unit)
        article = "an" if noun.startswith(("ounce", "hour")) else "a"
        return f"half {article} {noun}" if fraction == "one half" else f"{fraction} of {article} {noun}"

    def is_fraction(self, above: int, below: int, match: Match) -> bool:
        rated = word_after(match) == "stars" or _RATED.search(text_before(match))
        return (
            not (rated and below in (5, 10, 100))
            and match[0] != "9/11"
            and super().is_fraction(above, below, match)
        )

    def over(self, written: str) -> str:
        if written in ("9/11", "20/20"):
            return " "
        above, below = written.split("/")
        score = below in ("5", "10", "100") and int(above.partition(".")[0] or 0) <= int(below)
        return "out of" if score else "over"

    def is_unit(self, letter: str, match: Match) -> bool:
        following = word_after(match)
        if letter == "W":
            return not re.match(rf"\.? [A-Z0-9{READ}]", text_after(match, 3))  # west
        if letter == "g":
            return following not in ("network", "networks", "phone", "phones", "service", "signal")
        return not (letter == "m" and (following in _PEOPLE or _is_minutes(match)))

    def is_numeral(self, match: Match) -> bool:
        word = word_before(match)
        if text_after(match, 1) == READ:  # the start of a range
            return True
        if match[0] == "I" and re.match(" [a-z]", text_after(match, 2)):
            return word[:1].isupper() and (word.lower() in self.chapters or word_after(match) in _AFTER_ONE)
        return len(match[0]) > 1 or not word.islower() or (word in self.chapters and match[0] != "I")

    def ordinal(self, number: int) -> str:
        return super().ordinal(number) if number else "zeroth"

    def mixed(self, whole: int, above: int, below: int) -> str:
        return (
            super().mixed(whole, above, below).replace("and one e", "and an e").replace("and one ", "and a ")
        )

    def roman(self, number: int, match: Match) -> str | None:
        before, following = word_before(match), match.string[match.end() : match.end() + 2]
        if match[0] == "I":  # nearly always the pronoun
            earlier = match.string[max(match.start() - 24, 0) : match.start()]
            titled = re.search(r"(?:World|King|Queen|Pope|Emperor|Tsar) \w+ $", earlier)
            if not (titled or (before[:1].isupper() and not re.match(" [a-z]", following))):
                return None
        if self.is_numbered(match) and (len(match[0]) > 1 or before[:1].isupper()):
            return self.cardinal(number)
        if before.lower() in _RULERS:
            return f"the {self.ordinal(number)}"
        heading = not before and following[:1] in ("", ".", "\n")
        named = before[:1].isupper() and before not in _OPENERS and match[0] not in ("XX", "XXX")
        return self.cardinal(number) if len(match[0]) > 1 and (named or heading or number > 40) else None

    def opens_sentence(self, word: str) -> bool:
        return word in _OPENERS and len(word) > 1

    def _ordinal(self, match: Match) -> str:
        return self.ordinal(value_of(match[1])) + match[2]

    def _height(self, match: Match) -> str:
        return f"{self.cardinal(int(match[1]))} foot {self.cardinal(int(match[2]))}"

    def _plural(self, match: Match) -> str | None:
        """Decades, and other plurals of a number. It is seconds only among words about time."""
        number, before = value_of(match[1]), text_before(match)
        named = re.search("[A-Za-z]-?$", before) or not match[0].replace(",", "").isalnum()
        paired = re.match(" (?:and|or) [0-9]s\\b", text_after(match))
        several = number >= 100 or (number % 10 == 0 and number > 10) or paired or _SEVERAL.search(before)
        timed = (number < 1000 and _TIMED.search(before)) or word_after(match) in _AFTER_SECONDS
        if not named and (timed or (not several and _ABOUT_TIME.search(text_before(match, 40)))):
            return None
        words = self.year(number) if 99 < number < 10_000 else self.cardinal(number)
        return with_ending(words.removeprefix("one ") if match[1].rstrip("0,") == "1" else words, _PLURAL)

    def _old_money(self, match: Match) -> str | None:
        before, after = text_before(match, 12), text_after(match, 8)
        if match[2] == "s":
            pence = re.match(r",? ?[0-9]{1,2} ?d\b", after)
            known = pence or _BEFORE_SHILLINGS.search(text_before(match))
        else:
            known = re.search(r"[0-9] ?s\.?,? ?$", before)
        by_its_stop = (
            match[3]
            and " " not in match[0]
            and int(match[1]) < 20
            and not _TIMED.search(before)
            and match[1] + match[2] not in ("2d", "3d")
        )
        if re.search("[A-Za-rt-z]-?$", before) or not (known or by_its_stop):
            return None
        return self.count(Amount(int(match[1])), "shilling|shillings" if match[2] == "s" else "penny|pence")

    def _old_pounds(self, match: Match) -> str:
        return self.count(Amount(int(match[1])), "pound|pounds")

    def _feet_and_inches(self, match: Match) -> str:
        feet, inches = Amount(int(match[1])), Amount(int(match[2]))
        return f"{self.count(feet, 'foot|feet')} {self.count(inches, 'inch|inches')}"

    def _in_pairs(self, match: Match) -> str | None:
        """A house's number, or a name such as 401(k)."""
        return self.year(int(match[0])) if match[0][0] != "0" else None

    def _length(self, match: Match) -> str | None:
        """The mark for inches also closes a quotation."""
        before = text_before(match, 400)
        quoted = before.rfind("“") > before.rfind("”") or len(re.findall(r'(?<![0-9])"', before)) % 2
        if match[2] != "′" and (quoted or not text_after(match, 2).strip(".,;").startswith(" ")):
            return None
        whole, _, fraction = match[1].partition(".")
        return self.count(Amount(int(whole), fraction), "foot|feet" if match[2] == "′" else "inch|inches")

    def _magnitude(self, match: Match) -> str | None:
        """The letter of 30M, where it is no unit."""
        following = word_after(match)
        if re.search("[A-Za-z#-][0-9]+$", text_before(match, 8)):
            return None
        if match[0] == "m" and _is_minutes(match):
            return "minute" if re.search("(?<![0-9.])1$", text_before(match, 2)) else "minutes"
        plural = following in _PEOPLE or following == "parameters"
        company = re.search("(?<![0-9.])3$", text_before(match, 2))
        known = plural or (match[0] == "M" and following.islower() and not company)
        return self.scales[match[0].lower()] if known else None

    def _emergency(self, match: Match) -> str | None:
        return self.digits(match[0]) if word_before(match).lower() in ("call", "called") else None

    def _title_or_road(self, match: Match) -> str:
        title, road = _TITLE_OR_ROAD[match[0][:2].lower()]
        before, following = word_before(match), word_after(match)
        earlier = match.string[max(match.start() - 32, 0) : match.start()]
        named = (before[:1].isupper() and before not in _OPENERS) or earlier.endswith(f"{READ} ")
        leads = following[:1].isupper() or match.string.startswith(f" {READ}", match.end())
        located = bool(re.search(rf"(?:{READ}|\b(?:on|onto|at|to|down|up)) [A-Z]\w+ $", earlier))
        if road == "street":
            addressed = re.search(rf"(?:{READ}|\b(?:on|onto|down|up)) [A-Z]\w+ $", earlier)
            is_road = (
                not leads or self.opens_sentence(following) or bool(addressed and before not in _BEFORE_SAINT)
            )
        else:
            is_road = following.islower() or (located and (not leads or self.opens_sentence(following)))
        if not (named and is_road):
            return title
        return road + "." * bool(match[1] and (leads or match.end() == len(match.string)))


def _colon(match: Match) -> str:
    """A ratio, or else a verse or a duration."""
    verse = re.search(r"(?:[a-z,;] |\()[A-Z][a-z]+ [0-9]+$|[A-Z][a-z]+\. [0-9]+$", text_before(match))
    return " " if verse or re.match("[0-9]{2}", text_after(match, 2)) else "to"


def _pence(match: Match) -> str | None:
    """After a fraction that has been read: 15s. 4½d."""
    return "pence" if re.search(rf"[0-9]s\.? {READ}+$", text_before(match, 10)) else None


def _rate(match: Match) -> str | None:
    return _RATES[match[0]] if re.search("[0-9] ?$", text_before(match, 2)) else None


def _cross(match: Match) -> str:
    """Between the sides of a rectangle, unless this is a sum or a power of ten."""
    return "times" if re.match(rf" ?[0-9]+(?: ?=|[{READ}⁻⁰-⁹¹²³])", text_after(match, 8)) else "by"


def _is_minutes(match: Match) -> bool:
    return word_after(match) in ("ago", "later") or bool(
        re.search(r"\b(?:took|takes|lasted|waited) [0-9]*$", text_before(match))
    )


LANGUAGE = English()
