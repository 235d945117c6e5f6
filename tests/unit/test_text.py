"""What is said for what is written. The readings are model-labelled."""

import json
import subprocess
import sys

import pytest

from support import DATA
from tritone.cli import main
from tritone.core.errors import InvalidArgumentError
from tritone.text import languages
from tritone.text.segments import language_of, segments

# Lines of `written => spoken`.
READINGS = {
    "en": """
        Dr. Lee's 2nd try => doctor lee's second try
        1,200 mp3 files => one thousand, two hundred mp three files
        0.05 or .5 => zero point zero five or zero point five
        agent 007 has 1000000000000 => agent zero zero seven has one trillion
        id 9876543211 => id nine eight seven six five four three two one one
        v1.2.10 and Python 3.10 => v one point two point ten and python three point one zero
        $1.50 & 20% => one dollar, fifty cents and twenty percent
        $0.99, $1.00, -$5, 50¢ => ninety-nine cents, one dollar, minus five dollars, fifty cents
        $2.4 billion, $5M => two point four billion dollars, five million dollars
        $50k => fifty thousand dollars
        $5-10 million or $9/month => five to ten million dollars or nine dollars per month
        a $5 bill, ¥500, 20 USD => a five dollar bill, five hundred yen, twenty dollars
        8:05 a.m., 6.30PM => eight oh five a.m., six thirty p.m.
        12:00, 14:00 => twelve o'clock, fourteen hundred
        open 9am-5pm => open nine a.m. to five p.m.
        on 2027-03-09 => on march ninth, twenty twenty seven
        3/4/21 => march fourth, twenty twenty one
        25/12/2005 => december twenty-fifth, two thousand and five
        Sat, Dec. 25, 1907 => saturday, december twenty-fifth, nineteen oh seven
        4 July 1776, May 5-7 => the fourth of july seventeen seventy six, may fifth to seventh
        In March 5 people came => in march five people came
        the 1990s, '80s, 1914–1918 => the nineteen nineties, eighties, nineteen fourteen to nineteen eighteen
        747s, 1000s, in 30s => seven forty sevens, thousands, in thirty seconds
        in 1066, 1999 cars => in ten sixty six, one thousand, nine hundred and ninety-nine cars
        -7 °C, 1°F, 90° => minus seven degrees celsius, one degree fahrenheit, ninety degrees
        pp. 10-15, No. 5, #1 => pages ten to fifteen, number five, number one
        2/3, 1 1/2 cups, 2½ => two thirds, one and a half cups, two and a half
        1/2 tsp, 3/4 lb => half a teaspoon, three quarters of a pound
        24/7, 4/5 stars, 16:9 => twenty-four seven, four out of five stars, sixteen to nine
        1 kg, 16GB, 60 mph, 10 m² => one kilogram, sixteen gigabytes, sixty miles per hour, ten square meters
        a 5 km run, 6 ft. tall, 5'10" => a five kilometer run, six feet tall, five foot ten
        5 - 3 = 2, 2*3 => five minus three equals two, two times three
        x >= 3 => x greater than or equal to three
        (555) 010-0142 => five five five, zero one zero, zero one four two
        500-1000 => five hundred to one thousand
        call 911, PIN 1234, CA 94103 => call nine one one, pin one two three four, ca nine four one zero three
        jo.doe@example.org => jo dot doe at example dot org
        See https://example.org/a-b/42. => see example dot org slash a dash b slash forty-two.
        notes.txt. Done.Next => notes dot txt. done.next
        On Elm St. It faces St. Mark's. => on elm street. it faces saint mark's.
        Ask Dr. No on Elm Dr. today => ask doctor no on elm drive today
        Mr Roe Sr., e.g. Prof. Ng, etc. Bye => mister roe senior, for example professor ng, et cetera. bye
        Thanks, hon. I said no. => thanks, hon. i said no.
        Henry VIII, World War I, Part IV => henry the eighth, world war one, part four
        Malcolm X and I need an IV => malcolm x and i need an iv
        R&D in C# => r and d in c sharp
        Well done 🎉! 👨‍👩‍👧 🇫🇷 Bye ❤️ :) => well done! bye
        "It's [fr]," 𝐬𝐡𝐞 ﬁnds => it's (fr), she finds
    """,
    "ar": """
        ٣ كتب و 2000 و 3.14 => ثلاثة كتب و ألفان و ثلاثة فاصلة أربعة عشر
        $5 و 3/4 و 5 كم => خمسة دولارات و ثلاثة أرباع و خمسة كيلومترات
        8:05 => الثامنة و خمس دقائق
        2027-03-09 => التاسع من مارس ألفان و سبعة و عشرون
    """,
    "cs": """
        na 6. místě, 1. místo, v 6. třídě => na šestém místě, první místo, v šesté třídě
        ve 21. století. Je mu 30. Pak => ve dvacátém prvním století. je mu třicet. pak
        9. 3. 2027 v 8:05 => devátého března dva tisíce dvacet sedm v osm nula pět
        2 Kč, 100,50 Kč, 2 % => dvě koruny, sto korun, padesát haléřů, dvě procenta
        např. -5 °C, 3/4, 10-15 => například mínus pět stupňů celsia, tři čtvrtiny, deset až patnáct
    """,
    "de": """
        am 3. Oktober 1990 => am dritten oktober neunzehnhundertneunzig
        Ich bin 30. Der 1. Tag => ich bin dreißig. der erste tag
        um 1 Uhr, 14:30 Uhr, 9.15 Uhr => um ein uhr, vierzehn uhr dreißig, neun uhr fünfzehn
        1.000,50 €, 1 Mio. € => eintausend euro und fünfzig cent, eine million euro
        z.B. 1 h, 10-15 km, 1½ => zum beispiel eine stunde, zehn bis fünfzehn kilometer, eineinhalb
        Ludwig XIV. in der Hauptstr. 5 => ludwig der vierzehnte in der hauptstraße fünf
    """,
    "es": """
        el 3er piso, la 2ª vez => el tercer piso, la segunda vez
        21 €, 21.000, $2 millones => veintiún euros, veintiún mil, dos millones de dólares
        09/03/2027 a las 14:30 => nueve de marzo de dos mil veintisiete a las catorce y treinta
        1 h, 3/4, siglo XX, Felipe II => una hora, tres cuartos, siglo veinte, felipe segundo
    """,
    "fr": """
        le 1er mai à 14h30, la 1re fois => le premier mai à quatorze heures trente, la première fois
        1 200,50 €, 3 M€ => mille deux cents euros et cinquante centimes, trois millions d'euros
        M. Roy, 80e, XIXe siècle => monsieur roy, quatre-vingtième, dix-neuvième siècle
        01 99 00 12 34 => zéro un, quatre-vingt-dix-neuf, zéro zéro, douze, trente-quatre
        Il part. Il dit « oui ». => il part. il dit « oui »;
    """,
    "hi": """
        12, १२ और 3.14 => बारह, बारह और तीन दशमलव एक चार
        सन् 1947 में ₹1,50,000 => सन् उन्नीस सौ सैंतालीस में एक लाख पचास हज़ार रुपये
        5वीं, 14:30 बजे => पाँचवीं, चौदह बजकर तीस मिनट
        डॉ. शर्मा, 10-20 km => डॉक्टर शर्मा, दस से बीस किलोमीटर
    """,
    "hu": """
        2027. március 15-én => kétezer-huszonhét március tizenötödikén
        a 3. helyen, II. világháború => a harmadik helyen, második világháború
        2 km, 2000 Ft, 3/4, 14:30 => két kilométer, kétezer forint, három negyed, tizennégy óra harminc
    """,
    "it": """
        il 1° maggio alle 14.30 => il primo maggio alle quattordici e trenta
        1 €, 2 mln €, 1 h, 3/4 => un euro, due milioni di euro, un'ora, tre quarti
        dott.ssa Rossi, XX secolo => dottoressa rossi, ventesimo secolo
        Parte domani. => parte domani;
        Forse... => forse...
    """,
    "ja": """
        2024年4月1日、１２個 => 二千二十四年四月一日、十二個
        14:30、50%、¥1,000 => 十四時三十分、五十パーセント、千円
        10〜15人、-5℃、3/4 => 十から十五人、マイナス五度、四分の三
    """,
    "ko": """
        6월 10일 3시 30분 => 유월 십일 세 시 삼십분
        사과 3개, 3개월, 20살 => 사과 세 개, 삼개월, 스무 살
        ₩1,000, 3/4, 5km => 천원, 사분의 삼, 오킬로미터
    """,
    "nl": """
        in 1907 om 14.30 uur => in negentienhonderd zeven om veertien uur dertig
        bijv. € 5,50, 1e, -3 °C => bijvoorbeeld vijf euro, vijftig cent, eerste, min drie graden celsius
    """,
    "pl": """
        w 1990 roku o 14:30 => w tysiąc dziewięćset dziewięćdziesiątym roku o czternastej trzydzieści
        9 marca na 6. miejscu => dziewiątego marca na szóstym miejscu
        22 zł, 2 h, 10-15 km => dwadzieścia dwa złote, dwie godziny, dziesięć do piętnastu kilometrów
        np. -5, 3/4, w XX wieku => na przykład minus pięć, trzy czwarte, w dwudziestym wieku
    """,
    "pt": """
        R$ 2,50 às 14h30 => dois reais e cinquenta centavos às catorze e trinta
        2 h, 2ª vez, 20ºC, 3/4 => duas horas, segunda vez, vinte graus celsius, três quartos
        Parte amanhã. => parte amanhã;
    """,
    "ru": """
        3,14 и 1 000 000 => три целых четырнадцать сотых и один миллион
        в 1907 году, 9 марта => в тысяча девятьсот седьмом году, девятого марта
        2-я, 5-го, в 90-е годы, XX века => вторая, пятого, в девяностые годы, двадцатого века
        21 руб., 2 мин => двадцать один рубль, две минуты
        до 5 км, 22% => до пяти километров, двадцать два процента
        5 млн руб., т. е. 3/4 => пять миллионов рублей, то есть три четвёртых
    """,
    "tr": """
        %50 ve 0,05 => yüzde elli ve sıfır virgül sıfır beş
        2. Dünya Savaşı, IŞIK, İzmir => ikinci dünya savaşı, ışık, izmir
        2,50 ₺, 120 km/sa, 8:05 => iki lira elli kuruş, saatte yüzyirmi kilometre, sekiz sıfır beş
    """,
    "zh": """
        2027-03-09，14:05 => 二零二七年三月九日，十四点零五分
        2个人，第2次，2月 => 两个人，第二次，二月
        ¥1,000，$2.4亿，50% => 一千元，二点四亿美元，百分之五十
        10-15人，-5℃，120km/h => 十到十五人，负五摄氏度，每小时一百二十公里
    """,
}


def said(text, language="en"):
    return " ".join(segment.reading.lower() for segment in segments(text, language_of(text, language)))


@pytest.mark.parametrize("code", languages.LIMITS)
def test_readings(code):
    expected = dict(line.strip().split(" => ") for line in READINGS[code].strip().splitlines())
    assert {written: said(written, code) for written in expected} == expected


def test_texts_that_the_reference_misreads():
    path = DATA.parent / "cases/text.jsonl"
    if not path.exists():
        pytest.skip(f"the cases are not at {path}")
    for case in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        if case.get("refused"):
            with pytest.raises(InvalidArgumentError, match="nothing to say"):
                said(case["text"], case["language"])
            continue
        reading = said(case["text"], case["language"])
        assert all(any(choice in reading for choice in wanted.split("|")) for wanted in case["says"]), reading
        assert not any(unwanted in reading for unwanted in case.get("never", [])), reading


def test_a_language_is_cut_at_its_region():
    assert {languages.code_of(name) for name in ("en", "EN-gb", "en_US")} == {"en"}


def test_the_command_prints_a_segment_a_line(tmp_path, capsys):
    (tmp_path / "text").write_text("Wir nutzen SQL seit 1999.\n\nDas ist gut so.", encoding="utf-8")
    (tmp_path / "list").write_text("SQL = Siequel\n", encoding="utf-8")
    files = ["-f", str(tmp_path / "text"), "--pronunciations", str(tmp_path / "list")]
    assert main(["normalize", *files, "--language", "auto"]) == 0
    assert (
        capsys.readouterr().out == "wir nutzen siequel seit neunzehnhundertneunundneunzig.\ndas ist gut so.\n"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["... ***"], "nothing to say"), (["a", "--language", "tlh"], "'tlh'"), (["a\udcff"], "not UTF-8")],
)
def test_the_command_refuses_bad_input(arguments, message, capsys):
    assert main(["normalize", *arguments]) == 1
    assert message in capsys.readouterr().err


def test_the_command_loads_no_library_that_plain_english_does_not_need():
    heavy = {"torch", "tokenizers", "babel", "py3langid", "pypinyin", "cutlet", "ko_speech_tools"}
    script = "import sys, tritone.cli as cli; cli.main(['normalize', '$5 at 8:05']); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    reading, modules = result.stdout.splitlines()
    assert reading == "five dollars at eight oh five"
    assert not heavy & set(modules.split())
