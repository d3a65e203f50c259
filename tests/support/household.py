"""A small household's papers, made up for tests."""

from email.message import EmailMessage

from tests.support.scans import drawn_pdf, typed


def letter(sender, subject, day, *pages, colour=(0.09, 0.42, 0.39)):
    """A PDF with a letterhead."""

    def painter(text, is_first):
        def paint(canvas):
            canvas.setFillColorRGB(*colour)
            canvas.rect(0, 770 if is_first else 822, 596, 72, stroke=0, fill=1)
            if is_first:
                canvas.setFillColorRGB(1, 1, 1)
                canvas.setFont("Helvetica-Bold", 20)
                canvas.drawString(60, 798, sender)
            canvas.setFillColorRGB(0.1, 0.1, 0.1)
            if is_first:
                typed(day, 440, 735)(canvas)
                canvas.setFont("Helvetica-Bold", 15)
                canvas.drawString(60, 700, subject)
            typed(text, y=670 if is_first else 770)(canvas)

        return paint

    painters = [painter(text, not number) for number, text in enumerate(pages)]
    return drawn_pdf(*painters, title=subject, author=sender)


def mail(subject, text, *, html=None, attachments=None, sent="Tue, 12 Mar 2024 09:14:00 +0100"):
    message = EmailMessage()
    message["From"], message["To"] = "Heating Service <service@example.com>", "home@example.org"
    message["Subject"], message["Date"] = subject, sent
    message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    for name, data in (attachments or {}).items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return message.as_bytes()
