package language

import (
	"testing"

	"heaviside/services/text/prose"
)

func TestOfNamesAForeignLanguage(t *testing.T) {
	for text, want := range map[string]Code{
		"Größe passt, die Hose ist dick und warm.":                     "de",
		"Die Lieferung war schnell und die Qualität ist hervorragend.": "de",
		"Sehr gut, danke":                 "de",
		"Zu dick":                         "de",
		"Nach zwei Wochen kaputt":         "de",
		"Muy bueno":                       "es",
		"El color negro se ve gris":       "es",
		"No lo recomiendo":                "es",
		"Très déçu":                       "fr",
		"Colis arrivé en retard":          "fr",
		"tres bon produit":                "fr",
		"Prodotto ottimo":                 "it",
		"Non funziona":                    "it",
		"Chegou antes do prazo":           "pt",
		"Snelle levering, netjes verpakt": "nl",
		"Gorąco polecam":                  "pl",
		"Batteriet tog slut direkt":       "sv",
		"God bog til mit fag":             "da",
		"Veldig fornøyd":                  "no",
		"Nopea toimitus":                  "fi",
		"Çok güzel":                       "tr",
		"Rychlé dodání":                   "cs",
		"Foarte bun":                      "ro",
		"Nagyon jó":                       "hu",
		"Barang sesuai pesanan":           "id",
		"Отличный товар":                  "ru",
		"Дуже дякую":                      "uk",
		"Πολύ καλό":                       "el",
		"منتج ممتاز وجودة عالية جدا والتوصيل كان في الوقت المحدد": "ar",
		"iPhone 15 Pro 很好用": "zh",
		"品質最高です":            "ja",
		"좋아요":               "ko",
		"Sản phẩm rất tốt, giao hàng nhanh và đóng gói cẩn thận, tôi sẽ mua lại lần sau.": "vi",
		"Scarpe comodissime":                           "it",
		"Serviu direitinho":                            "pt",
		"Akku schwach":                                 "de",
		"Exact cum am vrut":                            "ro",
		"Sira agad, sayang ang pera":                   "tl",
		"Bilkul bekar, paisa barbaad":                  "hi",
		"Urun cok guzel tesekkurler":                   "tr",
		"Przestał ładować":                             "pl",
		"Great! Die Hose passt sehr gut und ist warm.": "de",
	} {
		if got := Of(prose.Split(text)); got != want {
			t.Errorf("Of(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestOfTakesShortOrOddTextForEnglish(t *testing.T) {
	for _, text := range []string{
		"", "Great kettle", "meh", "1/10", "👍👍", "❤️❤️", `¯\_(ツ)_/¯`, "ಠ_ಠ", "8Ω, 10µF", "Wüsthof", "De'Longhi Magnifica", "La Roche-Posay",
		"grate prodcut, recomend", "excelent", "Super", "cute af", "Café latte", "Die cast", "Size, antenna, menu, vibrate, ringer, keypad",
		"La Vita è Bella is a masterpiece", "Y Tu Mamá También is overrated", "Authentic arroz con pollo y frijoles, generous portions", "Samsung", "Macchiato",
		"It has a certain je ne sais quoi that I love", "The label says 中国制造 but it works well", "doesnâ€™t fit, wonâ€™t zip",
	} {
		if got := Of(prose.Split(text)); got != English {
			t.Errorf("Of(%q) = %q", text, got)
		}
	}
}

func TestTheListFitsItsBits(t *testing.T) {
	if codes := vocabulary().codes; len(codes) > maxLanguages || codes[0] != English {
		t.Fatalf("the languages are %v", codes)
	}
}
