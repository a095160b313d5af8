"""A year of one customer's chats with a grocer's assistant, in Spanish and in English. They are model-written."""

import json
from datetime import date, timedelta
from typing import NamedTuple


class History(NamedTuple):
    story: tuple[str, str]
    """An allergy that is never called one."""
    order: tuple[str, str]
    """It names the old address, and is placed nine times."""
    goods: list[str]
    move: tuple[str, str]
    interview: tuple[str, ...]
    """The assistant asks, and the customer answers in a word or two."""
    product_question: tuple[str, str]
    """It is asked about each of the goods, and the reply speaks of allergens."""
    others: list[tuple[str, ...]]

    def chats(self):
        """Oldest first. In each the customer speaks first, and then the two take turns."""
        orders = [tuple(text.format(good) for text in self.order) for good in self.goods]
        questions = [tuple(text.format(good) for text in self.product_question) for good in self.goods]
        mixed = [chat for three in zip(orders, questions, self.others, strict=False) for chat in three]
        return [self.story, self.interview, *mixed, self.move, *self.others[len(self.goods) :]]

    def store(self, vault, person):
        rows = (
            {
                "role": ("user", "assistant")[turn % 2],
                "text": text,
                "time": f"{date(2024, 1, 1) + timedelta(days=9 * number)}T10:{turn:02}",
                "conversation": f"c{number}",
            }
            for number, chat in enumerate(self.chats())
            for turn, text in enumerate(chat)
        )
        vault.people.import_text("\n".join(map(json.dumps, rows)), person)


SPANISH = History(
    story=(
        "uf, la paella mejor no. la última vez que comí gambas acabé en urgencias con la garganta cerrada",
        "Vaya susto, lo siento mucho. Le propongo entonces el pollo asado.",
    ),
    order=(
        "mándame {} a mi dirección, calle Mayor 12, Cádiz",
        "Pedido confirmado: {}. Dirección de entrega: calle Mayor 12, Cádiz.",
    ),
    goods=[
        "pan de centeno",
        "aceite",
        "queso curado",
        "café molido",
        "garbanzos",
        "miel",
        "turrón",
        "yogures",
        "vino tinto",
    ],
    move=("por cierto, nos hemos mudado a Vigo, ahora estamos en rúa do Príncipe 4", "¡Enhorabuena! Que lo disfruten."),
    interview=(
        "quiero encargar una tarta",
        "¡Claro! ¿Cuántos años cumple su hija?",
        "siete",
        "Estupendo, queda encargada.",
    ),
    product_question=(
        "tienen {}?",
        "Sí, tenemos {} de productores locales. Si tiene alguna alergia, consulte los alérgenos de la ficha.",
    ),
    others=[
        ("soy vegetariana desde enero", "Entendido, le mostraré platos sin carne."),
        ("a qué hora cierran los sábados?", "A las dos de la tarde."),
        ("el repartidor llegó una hora tarde", "Lamento el retraso. Lo comunico a reparto."),
        ("qué vino me recomiendas para una cena?", "Un Albariño de Martín Códax, bien frío."),
        ("trabajo de noche, no llamen antes de las doce", "De acuerdo, no llamaremos por la mañana."),
        ("se puede pagar con bizum?", "Sí, y también con tarjeta."),
        ("hola", "¡Hola! ¿En qué puedo ayudarte?", "nada, gracias"),
        ("los tomates venían golpeados", "Le devolvemos el importe."),
        ("mi madre viene a pasar el verano con nosotros", "¡Qué bien! Que disfruten."),
        ("he vuelto a comer pescado, me lo mandó el médico", "Tomo nota."),
        ("hay descuento por volumen?", "Un 5 % a partir de cien euros."),
        ("la factura de octubre está duplicada", "Ya está anulada la segunda."),
        ("el envío de ayer llegó perfecto", "Me alegra saberlo."),
        ("ponme dos kilos de naranjas", "Anotado: dos kilos de naranjas."),
        ("la web va muy lenta hoy", "Estamos en ello, disculpe."),
        ("quita las bolsas de plástico del pedido", "Hecho."),
    ],
)

ENGLISH = History(
    story=(
        "oh, not the paella. last time I ate shrimp I ended up in hospital with my throat closing",
        "That sounds frightening, I am sorry. May I suggest the roast chicken instead.",
    ),
    order=("send {} to my address, 12 Mill Lane, Leeds", "Order confirmed: {}. Delivery address: 12 Mill Lane, Leeds."),
    goods=["rye bread", "olive oil", "cheddar", "ground coffee", "chickpeas", "honey", "fudge", "yoghurt", "red wine"],
    move=("by the way we've moved to York, we're at 4 Castle Row now", "Congratulations! Enjoy the new place."),
    interview=(
        "I'd like to order a cake",
        "Of course! How old is your daughter turning?",
        "seven",
        "Lovely, it is booked.",
    ),
    product_question=(
        "do you stock {}?",
        "Yes, we stock {} from local producers. If you have any allergy, check the allergens on its page.",
    ),
    others=[
        ("I've been vegetarian since January", "Understood, I will show you dishes without meat."),
        ("when do you close on Saturdays?", "At two in the afternoon."),
        ("the driver was an hour late", "Sorry for the delay. I will tell the depot."),
        ("which wine would you recommend for a dinner?", "An Albariño by Martín Códax, well chilled."),
        ("I work nights, so don't ring before noon", "All right, we will not ring in the morning."),
        ("is PayPal accepted?", "Yes, and so are cards."),
        ("hi", "Hello! How can I help?", "nothing, thanks"),
        ("the tomatoes were bruised", "We will refund them."),
        ("my mother is staying with us for the summer", "How nice! Enjoy it."),
        ("I'm eating fish again, doctor's orders", "Noted."),
        ("is there a bulk discount?", "5% on orders over a hundred pounds."),
        ("October's invoice was sent twice", "The second one is cancelled."),
        ("yesterday's delivery was perfect", "Glad to hear it."),
        ("add two kilos of oranges", "Added: two kilos of oranges."),
        ("the website is very slow today", "We are on it, sorry."),
        ("leave out the plastic bags", "Done."),
    ],
)
