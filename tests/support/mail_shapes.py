"""What mail programs write around a reply, with made-up people and dates."""

CY = "Cy Dorn <cy@example.org>"

# Each has a date, and a time or an address: enough to introduce history that has no `>`.
ATTRIBUTIONS = [
    f"On Mon, Apr 1, 2024 at 9:00\u202fAM {CY} wrote:",
    "On Mon, Apr 1, 2024 at 9:00 AM Cy Dorn <\ncy@example.org> wrote:",
    "On Mon, Apr 1, 2024 at 9:00 AM Cy Dorn <cy@example.org\n> wrote:",
    "On Mon, Apr 1, 2024 at 9:00 AM Cy Dorn ***@***.***>\nwrote:",
    "On Mon, 01 Apr 2024 09:00:00 +0100, Cy Dorn wrote:",
    "On 4/1/24 09:00, Cy Dorn wrote:",
    f"On Monday, April 1, 2024, {CY} wrote:",
    f"Am Mo., 1. Apr. 2024 um 09:00 Uhr schrieb {CY}:",
    "Am 01.04.24 um 09:00 schrieb Cy Dorn:",
    "Le 01/04/2024 à 09:00, Cy Dorn a écrit :",
    f"Le lun. 1 avr. 2024 à 09:00, {CY} a\nécrit :",
    "El lun, 1 abr 2024 a las 9:00, Cy Dorn (<cy@example.org>) escribió:",
    f"Em seg., 1 de abr. de 2024 às 09:00, {CY}\nescreveu:",
    f"Il giorno lun 1 apr 2024 alle ore 09:00 {CY} ha scritto:",
    "mån 1 apr. 2024 kl. 09:00 skrev Cy Dorn <cy@example.org\n>:",
    "ma 1. huhtik. 2024 klo 9.00 Cy Dorn <\ncy@example.org> kirjoitti:",
    f"pon., 1 kwi 2024 o 09:00 {CY}\nnapisał(a):",
    f"po 1. 4. 2024 v 9:00 odesílatel {CY} napsal:",
    "Dňa 1. 4. 2024 o 9:00 Cy Dorn napísal(a):",
    f"În lun., 1 apr. 2024 la 09:00, {CY} a scris:",
    f"{CY} ezt írta (időpont: 2024. ápr. 1., H,\n9:00):",
    f"{CY}, 1 Nis 2024 Pzt, 09:00 tarihinde şunu\nyazdı:",
    f"Vào Th 2, 1 thg 4, 2024 vào lúc 09:00 {CY} đã viết:",
    f"Pada tanggal Sen, 1 Apr 2024 pukul 09.00 {CY} menulis:",
    f"Στις Δευ 1 Απρ 2024 στις 9:00 π.μ., ο/η {CY} έγραψε:",
    f"пн, 1 апр. 2024 г. в 09:00, {CY}:",
    f"2024-04-01 9:00 GMT+02:00 {CY}:",
    f"2024年4月1日(月) 9:00 {CY}:",
    f"2024년 4월 1일 (월) 오전 9:00, {CY}님이 작성:",
    f"{CY} 于2024年4月1日周一 09:00写道：",
    "在 2024/4/1 09:00, Cy Dorn 写道:",
    f"\u202bבתאריך יום ב׳, 1 באפר׳ 2024 ב-9:00 מאת {CY}:\u202c",
    f"{CY} wrote:",
]

HEADER_BLOCKS = [
    f"From: {CY}\nSent: Monday, April 1, 2024 9:00 AM\nTo: Ana\nSubject: Re: Dial",
    "________________________\nFrom: Cy Dorn ***@***.***>\nSent: 01 April 2024 09:00\nTo: a",
    f"**From:** {CY}\n**Sent:** 1 April 2024 09:00\n**To:** Ana\n**Subject:** Dial",
    f"Von: {CY}\nGesendet: Montag, 1. April 2024 09:00\nAn: Ana\nBetreff: Dial",
    f"De\xa0: {CY}\nEnvoyé\xa0: lundi 1 avril 2024 09:00\nÀ\xa0: Ana\nObjet\xa0: Dial",
    f"De: {CY}\nEnviado el: lunes, 1 de abril de 2024 9:00\nPara: Ana\nAsunto: Dial",
    "Van: Cy Dorn\nVerzonden: maandag 1 april 2024 9:00\nAan: Ana\nOnderwerp: [PATCH] Dial",
    f"Lähettäjä: {CY}\nLähetetty: maanantai 1. huhtikuuta 2024 9.00\nAihe: Re: Dial",
    f"-----Oprindelig meddelelse-----\nFra: {CY}\nSendt: 1. april 2024 09:00\nTil: Ana",
    f"Od: {CY}\nKomu: Ana <a@example.org>;\nBen <b@example.org>\nDatum: 1. 4. 2024 9:00\nVěc: x",
    f"От: {CY}\nОтправлено: 1 апреля 2024 г. 9:00\nКому: Ana\nТема: Dial",
    f"发件人：{CY}\n发送时间：2024年4月1日 9:00\n收件人：Ana\n主题：Dial",
    f"보낸 사람: {CY}\n보낸 날짜: 2024년 4월 1일 월요일 오전 9:00\n받는 사람: Ana\n제목: Dial",
    "-----Original Message-----\nFrom: Cy Dorn\nSent: Monday",
]

APP_FOOTERS = [
    "Sent from my iPhone",
    "Sent from my Android device with K-9 Mail. Please excuse my brevity.",
    "Sent with [Proton Mail](https://example.org/app) secure email.",
    "Get Outlook for Android<https://example.org/app>",
    "Outlook für iOS beziehen",
    "Von meinem iPad gesendet",
    "Envoyé de mon iPhone",
    "Skickat från min Samsung Galaxy-smartphone.",
    "iPhoneから送信",
]

# Remarks that share words or shapes with the above.
LOOKALIKES = [
    "Every node gets this message, not only the intended recipient.",
    "This flag is intended only for tests.",
    "This message is confidential, so keep it out of the log.",
    "This email goes to the whole team, not only the intended recipient.",
    "The packet originated from outside the subnet.",
    "Sent from my thread, the signal would be lost.",
    "Sent from my handler it would block",
    "Tested on my iPhone",
    "This breaks on Android",
    "The nightly run of 2024-04-01 at 09:00 failed like this:\n\nThe port was taken.",
    "In 2019 cy@example.org reported the same crash with these steps:\n\nOpen two ports.",
    "On line 12 you wrote:\n\nport is never zero, but it can be.",
    "Before: 12 ms\nAfter: 9 ms\nMeasured: 2024-04-01 09:00\nMachine: mine",
    "From: 12 ms\nTo: 9 ms\n\nThat is enough.",
    f"commit 0123abcd\nAuthor: {CY}\nDate: Mon Apr 1 09:00:00 2024\n\nThat one broke it.",
]
