"""Writing whose value is easily changed, or that tempts a wrong word. The readings are model-labelled."""

import json
import re

import pytest

from support import DATA
from tritone.text import languages
from tritone.text.segments import language_of, segments

# Lines of `written => spoken`.
READINGS = {
    "en": """
        They raised $30M last year => they raised thirty million dollars last year
        $2.5M to build => two point five million dollars to build
        $5 B.C. => five dollars b.c.
        $50.50-$100.00 => fifty dollars, fifty cents to one hundred dollars
        $2/1M tokens => two dollars per one million tokens
        10⁶ cells => ten to the power of six cells
        6.02×10²³ => six point zero two times ten to the power of twenty-three
        √9 = 3 => square root of nine equals three
        ∜16 => square root of square root of sixteen
        7/3 and 1500/22 => seven thirds and one thousand, five hundred over twenty-two
        the 1 000th => the one thousandth
        B-52s and MP3s => b-fifty-twos and mp threes
        10s of thousands => tens of thousands
        a latency of 5s => a latency of five seconds
        7s. 6d. a night => seven shillings six pence a night
        15s. 4½d. each => fifteen shillings four and a half pence each
        3l. 10s. a year => three pounds ten shillings a year
        5l. of water => five liters of water
        It cost 12s. => it cost twelve shillings.
        3h 20m => three hours twenty minutes
        twelve ft. high => twelve feet high
        6 ft. 2 in. tall => six feet two inches tall
        Lord St. Aubyn => lord saint aubyn
        in Co. Cork => in co. cork
        Smith & Co. said => smith and company said
        Apt 4L => apt four l
        1920s-1940s => nineteen twenties to nineteen forties
        300-200 BC => three hundred to two hundred bc
        Q1-Q3 => q one to q three
        UTC-5 => utc minus five
        chapters I-IV => chapters one to four
        1-800-EXAMPLE => one, eight hundred-example
        $15/mo => fifteen dollars per month
        11 km/s => eleven kilometers per second
        5 kg/m => five kilograms per meter
        48° 51′ 24″ => forty-eight degrees fifty-one minutes twenty-four seconds
        SEPT. 9, 1921 => september ninth, nineteen twenty one
        2001-Sep-11 => september eleventh, two thousand and one
        Chapter 04 => chapter four
        # 001 => one.
        # V => five.
        N° 12 => number twelve
    """,
    "ar": """
        10⁶ => عشرة أس ستة
        لدي 1 كتاب => لدي كتاب واحد
        9:00 ص => التاسعة صباحاً
        11 كم/ث => أحد عشر كيلومترًا في الثانية
        05 مايو => الخامس من مايو
    """,
    "cs": """
        $30M => třicet milionů dolarů
        1 dítě, 2 ženy => jedno dítě, dvě ženy
        15 Kč/měs => patnáct korun za měsíc
        3 h 20 min => tři hodiny dvacet minut
        1 000. návštěvník => tisící návštěvník
    """,
    "de": """
        1 Jahr, 1 Woche => ein jahr, eine woche
        Ich habe 1 kleinen Hund => ich habe einen kleinen hund
        1 Nachricht => eine nachricht
        1/40 der Fläche => ein vierzigstel der fläche
        Am 3. Okt. 1990 => am dritten oktober neunzehnhundertneunzig
        2 Std. 5 Min. lang => zwei stunden fünf minuten lang
        9.00-17.00 => neun uhr bis siebzehn uhr
        1.50-2.50 € => eins komma fünf null bis zwei euro und fünfzig cent
        50 T€ => fünfzigtausend euro
        Mo-Fr => montag bis freitag
        2 l/100 km => zwei liter pro einhundert kilometer
    """,
    "es": """
        1 hermano y 1 hermana => un hermano y una hermana
        $1.2T => un billón doscientos mil millones de dólares
        3 oct. 1990 => tres de octubre de mil novecientos noventa
        ganó 1 set. => ganó un set.
        5 p. m. hoy => cinco de la tarde hoy
        1.000ª => milésima
        15 €/mes => quince euros por mes
    """,
    "fr": """
        le 1 000e visiteur => le millième visiteur
        Mᵐᵉ Roux => madame roux
        1 pomme, 1 homme, 21 pommes => une pomme, un homme, vingt et une pommes
        le 1 sept. au soir => le premier septembre au soir
        les 17/18 juin => les dix-sept dix-huit juin
        9h-17h => neuf heures à dix-sept heures
        √9 => racine carrée de neuf
    """,
    "hi": """
        ₹5L => पाँच लाख रुपये
        3 अक्तू. 1990 => तीन अक्टूबर उन्नीस सौ नब्बे
        1914–1918 => उन्नीस सौ चौदह से उन्नीस सौ अठारह
        1500/22 => एक हज़ार पाँच सौ बटा बाईस
        ₹15/माह => पंद्रह रुपये प्रति महीना
    """,
    "hu": """
        102 és 32 000 => százkettő és harminckétezer
        2-es, 3-as => kettes, hármas
        1987. szept. 14-én => ezerkilencszáznyolcvanhét szeptember tizennegyedikén
        3 ó 20 p => három óra húsz perc
        10⁶ => tíz a hatodikon
    """,
    "it": """
        1 figlio, 1 studente, 1 ora => un figlio, uno studente, un'ora
        8 km/s => otto chilometri al secondo
        1.000° visitatore => millesimo visitatore
        3 ott. 1990 => tre ottobre millenovecentonovanta
        lun-ven => lunedì a venerdì
    """,
    "ja": """
        10時〜18時 => 十時から十八時
        月〜金 => 月曜日から金曜日
        03月05日 => 三月五日
        5km/s => 五キロメートル毎秒
        10⁶ => 十の六乗
        $30M => 三千万ドル
    """,
    "ko": """
        9시~18시 => 아홉 시부터 십팔시
        3~5명 => 세 명에서 다섯 명
        월~금 => 월요일부터 금요일
        2024. 3. 5. 발표 => 이천이십사년 삼월 오일 발표
        1km/m => 미터당 일킬로미터
        5‰ => 오퍼밀
    """,
    "nl": """
        3u 20m => drie uur twintig minuten
        1.000e => duizendste
        3 okt. 1990 => drie oktober negentienhonderd negentig
        € 15/maand => vijftien euro per maand
        1914–1918 => negentienhonderd veertien tot negentienhonderd achttien
    """,
    "pl": """
        1 dziecko, 2 kobiety => jedno dziecko, dwie kobiety
        3 godz. 20 min => trzy godziny dwadzieścia minut
        od godz. 9.30 => od godziny dziewiątej trzydzieści
        pon-pt => od poniedziałku do piątku
        40 zł 50 gr => czterdzieści złotych pięćdziesiąt groszy
        13/12 => trzynaście przez dwanaście
    """,
    "pt": """
        R$ 3.000.000.000.000 => três trilhões de reais
        16, 17 e 19 => dezesseis, dezessete e dezenove
        2.500.000.000 => dois bilhões e quinhentos milhões
        1 casa, 2 casas => uma casa, duas casas
        R$ 15/mês => quinze reais por mês
    """,
    "ru": """
        40 руб. 50 коп. в кассе => сорок рублей пятьдесят копеек в кассе
        5 р. 20 к. за всё => пять рублей двадцать копеек за всё
        1 книга, 1 окно => одна книга, одно окно
        3ч 20м => три часа двадцать минут
        9:00-18:00 => с девяти часов до восемнадцати часов
        пн-пт => с понедельника по пятницу
        в XIX в. было => в девятнадцатом веке было
        11 км/с => одиннадцать километров в секунду
    """,
    "tr": """
        10-15% => yüzde on-onbeş
        09.00-17.00 => dokuz-onyedi
        3 Eyl. 1990 => üç eylül bindokuzyüzdoksan
        15 TL/ay => ayda onbeş lira
        3 sa 20 dk => üç saat yirmi dakika
    """,
    "zh": """
        2024年03月05日 => 二零二四年三月五日
        10-15% => 百分之十到十五
        第210章 => 第二百一十章
        5km/s => 每秒五公里
        5‰ => 千分之五
        9点~18点 => 九点到十八点
    """,
}
# Pairs that differ in value, and so must differ in every language's reading.
DIFFERENT = [
    *[("10⁶", "106"), ("10⁶", "10 6"), ("10⁻⁶", "10⁶"), ("√9", "9"), ("∜16", "16"), ("7/3", "7 3")],
    *[("1500/22", "1500 22"), ("$2/10", "$2-10"), ("5 kg/m", "5 kg/m²"), ("UTC-5", "UTC 5")],
]
# And pairs that are one thing written in two ways.
SAME = [
    *[("$30M", "$30m"), ("10^6", "10⁶"), ("3h 20m", "3 h 20 min"), ("½", "1/2"), ("N° 12", "№ 12")],
    *[("48° 51′ 24″", "48° 51' 24\""), ("05 kg", "5 kg")],
]


def said(text, language):
    return " ".join(segment.reading.lower() for segment in segments(text, language_of(text, language)))


@pytest.mark.parametrize("code", languages.LIMITS)
def test_readings(code):
    expected = dict(line.strip().split(" => ") for line in READINGS[code].strip().splitlines())
    assert {written: said(written, code) for written in expected} == expected


@pytest.mark.parametrize("code", languages.LIMITS)
def test_a_reading_follows_the_value(code):
    assert [pair for pair in DIFFERENT if said(pair[0], code) == said(pair[1], code)] == []
    assert [pair for pair in SAME if said(pair[0], code) != said(pair[1], code)] == []
    assert said("MP3s", code).endswith("s") and said("3", code) in said("MP3s", code)


def test_misreadings_found_in_real_text():
    path = DATA.parent / "cases/text-more.jsonl"
    if not path.exists():
        pytest.skip(f"the cases are not at {path}")
    for case in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        reading = " ".join(re.sub(r"[^\w/]", " ", said(case["text"], case["language"])).split())
        assert all(any(choice in reading for choice in wanted.split("|")) for wanted in case["says"]), reading
        assert not any(unwanted in reading for unwanted in case.get("never", [])), reading
