"""The smallest real PDF and DOCX files, and a shop's page."""

import io
import zipfile

SHOP = """<!doctype html><html><head><title>Rye | Home</title>
<meta property="article:modified_time" content="2024-03-05T10:00:00Z"></head><body class="has-nav">
<div id="cookie-banner">We value your privacy <button>Accept</button></div>
<header><a href="/">Logo</a><ul class="menu"><li><a href="/">Frontpage</a></li></ul></header><nav>Breadcrumb</nav>
<h1>Rye Bakery</h1><h2>Hours</h2><dl><dt>Saturday</dt><dd>8:00-13:00</dd></dl>
<ul class="menu"><li><span>Rye loaf</span><span>4.20 €</span></li></ul>
<div class="product cookie">Oat cookie 1.10 € <button>Add to cart</button></div>
<table><tr><td>Zone</td><td>Price</td></tr><tr><td>EU | UK</td><td>9 €</td></tr></table>
<details><summary>Gluten free?</summary>On Fridays.</details>
<button aria-expanded="false">Parking</button><div hidden>Behind the church.</div>
<pre>order --loaves 2\n```</pre><p>&lt;!-- %% [[secret]] <a href="mailto:hi@rye.example">Write</a></p>
<script>track()</script><footer>All rights reserved</footer></body></html>"""


def text_at(y, text, size=11, x=72):
    return f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET\n"


def pdf(*pages, encrypted=False, extra="", encoding="/WinAnsiEncoding"):
    """Each page is given as its drawing commands. `extra` goes into each page object."""
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    font = f"<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding{encoding}>>>>>>"
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for n, page in enumerate(pages):
        contents = f"/Contents {4 + 2 * n} 0 R{extra}"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources{font}{contents}>>")
        objects.append(f"<</Length {len(page)}>>\nstream\n{page}\nendstream")
    data, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(data):010} 00000 n \n"
        data += f"{number} 0 obj\n{body}\nendobj\n"
    lock = f"/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>" if encrypted else ""
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{lock}>>\nstartxref\n{len(data)}\n%%EOF\n"
    return (data + table + trailer).encode("cp1252")


def paragraph(text, style="Normal"):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def docx(body, styles="", **parts):
    """`parts` are further files in word/, by name. Each is linked under its name as the id."""
    office = "http://schemas.openxmlformats.org/officeDocument/2006"
    namespaces = (
        f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{office}/relationships" '
        f'xmlns:m="{office}/math" xmlns:v="urn:schemas-microsoft-com:vml"'
    )
    bullet = '<w:style w:type="paragraph" w:styleId="Bullet"><w:name w:val="List Bullet"/></w:style>'
    parts |= {"document": f"<w:body>{body}</w:body>", "styles": bullet + styles}
    links = "".join(f'<Relationship Id="{name}" Type="part" Target="{name}.xml"/>' for name in parts)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {namespaces}>{content}</w:{name}>")
        package = "http://schemas.openxmlformats.org/package/2006/relationships"
        archive.writestr("word/_rels/document.xml.rels", f'<Relationships xmlns="{package}">{links}</Relationships>')
    return file.getvalue()


def page(text, *links, head=""):
    return f"<head>{head}</head><nav>{''.join(f'<a href={link}>x</a>' for link in links)}</nav><p>{text}</p>"


def moved(to):
    return 302, {"Location": to}, b""
