"""The words that WhatsApp itself writes into an export, in the phone's language.

The parts of the day are those of Unicode's CLDR. Notices are known in English, Spanish, Portuguese, French and German,
and media also by their shape.
"""

import re

# A part of the day says at which hour the twelve hours start that its times lie in. So 1:10 at night is 01:10.
_FIRST_HOURS = {
    0: """am morning vorm morgens vormittags manhã madrugada mañana matin mat mattina ochtends fm ap de dop öö πμ
        дп утра ص صباحا فجرا قظ לפנהצ 上午 早上 清晨 凌晨 午夜 午前 朝 오전 새벽 아침 pagi pg sa सुबह ก่อนเที่ยง""",
    10: "mittags mediodía midi дня 中午 正午 昼 낮 siang दोपहर ظهرا",
    12: """pm afternoon evening nachm nachmittags abends tarde soir après apm pomeriggio sera middags avonds em ip du
        odp ös μμ пп вечера م مساء بظ אחהצ 下午 傍晚 午後 夕方 오후 저녁 sore ptg ch शाम หลังเที่ยง""",
    18: "night nachts noche noite nuit notte ночи ليلا 晚上 夜 夜中 밤 malam रात",
}
_FIRST_HOUR_OF = {word: hour for hour, words in _FIRST_HOURS.items() for word in words.split()}
_FILLERS = re.compile(r"(?i)\b(?:at|um|uhr|klo|kl|[àa]s|à|a las?|in the|de la?|del|di|d[au](?= \w)|s|h|hs|г|ч|น)\b")

_MEDIA = r"omit|omis|absente|retiré|ausgeschlossen|weggelassen|ocult|non inclus|weggelaten|omess"
_ATTACHED = r"attached|adjunto|anexad|anexo|joint|angehängt|anhang|allegato|bijgevoegd"
_EDITED = r"edited|editó|editad[oa]|modifié|bearbeitet|modificato|bewerkt"
PLACEHOLDER = re.compile(
    rf"""<[^<>\n]{{0,40}}(?:{_MEDIA}|{_ATTACHED}|{_EDITED})[^<>\n]{{0,200}}>[ \t]*$
    | \u200e(?:[\w-]+\ ){{1,4}}(?:{_MEDIA})\w*[ \t]*$
    | \A[^\n]{{1,200}}\.\w{{2,5}}\ \([\w\ ]{{0,20}}(?:{_ATTACHED})\w*\)[ \t]*$
    | \A\u200e?(?:IMG|VID|AUD|PTT|STK|DOC)-\d{{8}}-WA\d+\.\w+\ \([^()\n]+\)[ \t]*$""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
"""Stands for a photo or a file, or says that a message was edited. A caption beside it is the person's own."""

NO_TEXT = re.compile(
    r"(?i)(?:null|This message was deleted|You deleted this message|Waiting for this message.*"
    r"|Se eliminó este mensaje|Eliminaste este mensaje|Este mensaje fue eliminado"
    r"|Mensagem apagada|Esta mensagem foi (?:apagada|eliminada)|(?:Você )?apagou esta mensagem"
    r"|Ce message a été supprimé|Vous avez supprimé ce message"
    r"|Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht"
    r"|Missed (?:voice|video) call|(?:Video)?llamada(?: de voz)? perdida|(?:Chamada|Ligação) de (?:voz|vídeo) perdida"
    r"|Appel (?:vocal|vidéo) manqué|Verpasster (?:Sprach|Video)anruf)\.?"
)
"""All of a message that is gone, or of a call."""

CHAT_NOTICE = re.compile(
    r"(?i)end-to-end|extremo a extremo|ponta a ponta|ponto a ponto|bout en bout|ende-zu-ende"
    r"|security code|código de segur|code de sécurité|sicherheitsnummer|is a contact|es un contacto|é um contato"
    r"|business account|cuenta de empresa|conta comercial|compte professionnel|unternehmenskonto|service from Meta"
    r"|disappearing messages|mensajes temporales|mensagens temporárias|messages éphémères|selbstlöschende"
    r"|\A(?:missed |verpasster )?(?:(?:voice|video) call|(?:video)?llamada|(?:chamada|ligação) de v|appel v|\w+anruf)"
)
GROUP_NOTICE = re.compile(
    r"(?i)\b(?:created|added|removed|left|joined|changed|blocked|unblocked|pinned|admin"
    r"|creó|creaste|añadió|añadiste|eliminó|salió|saliste|unió|cambió|cambiaste|bloqueaste"
    r"|criou|adicionou|removeu|saiu|entrou|mudou|bloqueou|créé|ajouté|retiré|parti|rejoint|changé|modifié|bloqué"
    r"|erstellt|hinzugefügt|entfernt|verlassen|beigetreten|geändert|blockiert)\b"
)
"""People use these words too, so they tell a notice only where nobody is speaking."""


def first_hour(words: str) -> int | None:
    """Where the twelve hours start that these words beside a time mean. Raises KeyError for unknown words."""
    plain = re.sub(r"[\s.,،’'״\u064b\u200c]|-midi", "", _FILLERS.sub("", words).lower())
    return _FIRST_HOUR_OF[plain] if plain else None
