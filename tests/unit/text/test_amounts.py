"""A price, a percentage or a measure comes back as it went, however it is written. All texts are model-written."""

from decimal import Decimal

import pytest
from hypothesis import assume, given, seed, settings
from hypothesis import strategies as st

from streams.core.text.judging.checks import check
from streams.local.sandbox.pseudo import translate


def rows(table):
    return [tuple(line.split("|")) for line in table.strip().splitlines()]


CHANGED_NUMBERS = rows("""
de|It weighs 16 oz.|Es wiegt 0,45 g.
de|It holds 12 fl oz.|Es fasst 0,35 m.
de|It weighs 1.250 kg.|Es wiegt 1250 kg.
de|The iPhone 15 128GB is here.|Das iPhone 15 mit 256 GB ist da.
de|It weighs 1,500 g.|Es wiegt 500 g.
de|It weighs 1 500 g.|Es wiegt 500 g.
es|The sofa costs $1999.|El sofá cuesta $99.
es|The sofa costs $1999.|El sofá cuesta 99.
es|The sofa costs $1,999.|El sofá cuesta $2542.
es|The total is $19.99.|El total es $99.19.
es|The total is 19.99.|El total es 99.19.
es|The total is $10.00.|El total es $22.
es|Take 0.5 mg daily.|Tome 5 mg al día.
es|Take 0.5 tablets daily.|Tome 5 comprimidos al día.
es|Take 2.5 tablets daily.|Tome 5 comprimidos al día.
es|Save money now.|Ahorre el 100 % ahora.
zh|Only $20 today.|今天只要三十美元。
es|Take 5 mg daily.|Tome 5 g al día.
es|Take 5 mg daily.|Tómelo cada día.
es|Take 1,500 mg daily.|Tome 1,5 mg al día.
es|Take 5-10 mg daily.|Tome 10 mg al día.
es|It costs $5-$10 a day.|Cuesta $5 al día.
es|It costs $5-$10 a day.|Cuesta $5-$10 millones al día.
es|Store at -18 °C.|Conservar a 18 °C.
es|Store at -18 °C.|Conservar a 18 grados.
es|Keep it below 18 °C.|Consérvelo a menos de -18 °C.
es|Pay $20, $30 and then $20.|Pague 20 $, 30 $ y luego 30 $.
es|Bake at 200 °F.|Hornear a 200 °C.
es|Only $5 million today.|Solo $5 hoy.
es|Only $5.|Solo $5 millones.
es|Only $5 million.|Solo 5 mil dólares.
es|Only $5 billion.|Solo 5 billones de dólares.
es|A military jacket for $50.|Chaqueta militar por $50,000.
de|Only $50 for milk.|Nur 50.000 $ für Milch.
es|Pay your bill of $50 now.|Pague su factura de $50000000000 ahora.
es|Get $5000 off your first order.|Obtenga un descuento en su primer pedido.
es|Get 20% off everything.|Descuento en todo.
es|Get 2 items for $2.|Llévese 2 artículos gratis.
es|Free returns on all orders.|Devoluciones gratis en pedidos de más de $100.
zh|Get 20% off today|今天可享2折
de|It weighs 10 pounds.|Es wiegt 10 kg.
de|The cable is 12 inches long.|Das Kabel ist 30 Zoll lang.
""")
CHANGED_CURRENCIES = rows("""
zh|Only $20 today.|今天只需20元。
tr|Only $20 today.|Bugün sadece 20 TL.
id|Only $20 today.|Hanya Rp 20 hari ini.
ar|Only $20 today.|فقط 20 ريال اليوم.
hi|Only $20 today.|आज केवल 20 रुपये।
pt-BR|Only $20 today.|Apenas R$ 20 hoje.
es|Only $20 today.|Solo 20 pesos hoy.
es|Only $20 today.|Solo $20 MXN hoy.
es|Get $20 off your order.|Obtenga un 20% de descuento en su pedido.
es|Get 20% off your order.|Obtenga $20 de descuento en su pedido.
es|Only ${0} today.|Solo {0} euros hoy.
es|Pay $20 or €18.|Pague 20 € o 18 $.
""")
SOUND = rows("""
de|It holds 1 gallon.|Es fasst 3,8 l.
de|It weighs 1.250 kg.|Es wiegt 1,25 kg.
de|It weighs 1.250 kg.|Es wiegt 1,250 kg.
de|It weighs 1,250 kg.|Es wiegt 1.250 kg.
de|The iPhone 15 128GB is here.|Das iPhone 15 (128 GB) ist da.
es|The Galaxy S24 256GB is here.|Llega el Galaxy S24 de 256 GB.
de|It is rated 4.5/5.|Es ist mit 4,5 von 5 bewertet.
zh|Save $5, 10% off.|节省$5，10%折扣。
es|Two for $20|2 por 20 dólares
es|Only a dollar a day|Solo 1 dólar al día
es|Only $5 a day|Solo cinco dólares al día
es|Save five percent|Ahorre un 5 %
es|Now at half price|Ahora con un 50 % de descuento
es|Add half a kilo of rice|Añada 0,5 kg de arroz
es|0% interest|Sin intereses
es|Only 200 pesos today|Solo $200 hoy
es|We raised $2.5 billion.|Recaudamos 2,5 mil millones de dólares.
es|From $5 to $10 million|De 5 a 10 millones de dólares
es|Store at -18 °C.|Conservar a 18 grados bajo cero.
es|The bag weighs 5 pounds.|La bolsa pesa 5 libras.
es|On the first floor|En el 1° piso
de|A 16 oz bottle|Eine 473-ml-Flasche
de|100% cotton|Reine Baumwolle
de|Only €10.00 per month|Nur 10,– € pro Monat
de|A bottle of 1,500 ml|Eine Flasche mit 1,5 l
de|Weighs .75 kg|Wiegt 0,75 kg
de|Add 1.5 cups of water|1 ½ Tassen Wasser hinzufügen
de|A 55" screen|Ein 140-cm-Bildschirm
de|A 12 inch pan|Eine Pfanne mit 12 Zoll (30 cm)
de|Bake at 350 °F.|Bei 180 °C backen.
de|Worth £125m today|Heute 125 Mio. £ wert
de|Shoes - $20|Schuhe – 20 $
de|Only $5-$10|Nur 5–10 $
fr|Get 20% off shoes|-20 % sur les chaussures
fr|Only €19.99|Seulement 19€99
fr|Only 99¢ each|Seulement 0,99 $ pièce
fr|Comes with 256 GB|Livré avec 256 Go
tr|It lies 45 miles (72 km) away.|45 mil uzaklıkta bulunuyor.
pt|Expect 1 to 4 inches of rain.|Espere de 3 a 10 cm de chuva.
tr|Get 20% off|%20 indirim kazanın
id|Only Rp 150,000|Hanya Rp150 ribu
ru|Sold in 2024 for $5|Продано в 2024 г. за 5 долл.
zh|Only ¥100|仅需100元
zh|Get 20% off today|今天可享八折
zh-TW|Only NT$100|只要100元
ja|Only $20 today.|本日は20米ドルです。
ka|It costs $5 million.|ის ღირს $5 მილიონი.
""")


@pytest.mark.parametrize(
    ("code", "language", "english", "other"),
    [("numbers_changed", *row) for row in CHANGED_NUMBERS] + [("currency_changed", *row) for row in CHANGED_CURRENCIES],
)
def test_a_changed_amount_is_stopped_in_both_directions(code, language, english, other):
    assert check(english, other, "text", "en", language) == code
    assert check(other, english, "text", language, "en") == code


@pytest.mark.parametrize(("language", "english", "other"), SOUND)
def test_another_way_to_write_an_amount_passes_in_both_directions(language, english, other):
    assert check(english, other, "text", "en", language) is None
    assert check(other, english, "text", language, "en") is None


@pytest.mark.parametrize("target", ["es", "ru", "ja", "th"])
def test_the_sandbox_keeps_amounts(target):
    for _, english, _ in SOUND + CHANGED_NUMBERS:
        assert check(english, translate(english, target), "text", "en", target) is None, english


# The answer's language and sentence, its group and decimal marks, and its words for thousand and million.
LANGUAGES = [
    ("es", "El valor es {} por ahora.", ".,", (" mil", " millones")),
    ("de", "Der Wert ist {} für Milch.", ".,", (" Tausend", " Mio.")),
    ("fr", "La valeur est de {} ce mois-ci.", "\u202f,", (" mille", " millions")),
    ("ru", "Значение сейчас {} в месяц.", " ,", (" тыс.", " млн")),
    ("ja", "現在の値は{}となっています。", ",.", ("千", "百万")),
]
UNITS = [("${}", "{} $"), ("${}", "{} USD"), ("€{}", "€{}"), ("{} euros", "{} €"), ("{}%", "{} %")]
UNITS += [(f"{{}} {unit}", f"{{}} {unit}") for unit in ("mg", "ml", "kg", "cm", "°C", "GB", "lb")]
# Small numbers, hours and years have allowances of their own when no unit stands beside them.
DIGITS = st.integers(1, 24) | st.integers(1900, 2600) | st.integers(1, 10**7)
AMOUNT = st.tuples(st.sampled_from(["", "-"]), DIGITS, st.integers(0, 2), st.sampled_from([0, 0, 3, 6]))


def value_of(amount):
    sign, digits, places, power = amount
    return Decimal(f"{sign}{digits}e{power - places}")


def write(amount, unit, marks, scales):
    sign, digits, places, power = amount
    number = f"{Decimal(digits).scaleb(-places):,f}".translate(str.maketrans(",.", marks))
    return sign + unit.format(number + ("", *scales)[power // 3])


@seed(13)
@settings(max_examples=600, deadline=None)
@given(AMOUNT, AMOUNT, st.sets(st.integers(0, 3), min_size=1), st.sampled_from(UNITS), st.sampled_from(LANGUAGES))
def test_any_change_to_the_sign_digits_or_scale_of_an_amount_is_stopped(amount, other, changes, units, language):
    changed = tuple((other if at in changes else amount)[at] for at in range(4))
    assume(value_of(changed) != value_of(amount))
    tag, sentence, marks, scales = language
    source = f"The value is {write(amount, units[0], ',.', (' thousand', ' million'))} on your bill."
    kept, altered = (sentence.format(write(each, units[1], marks, scales)) for each in (amount, changed))
    assert check(source, kept, "text", "en", tag) is None
    assert check(source, altered, "text", "en", tag) == "numbers_changed"
