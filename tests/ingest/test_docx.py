"""A Word file says what it prints."""

import pytest

from tests.ingest.documents import docx, paragraph, run
from vaultmem.ingest.formats.convert import convert

STYLES = """
<w:style w:type="character" w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:type="character" w:styleId="Remark"><w:basedOn w:val="Secret"/></w:style>
<w:style w:type="paragraph" w:styleId="Staff"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:type="character" w:styleId="Old"><w:rPr><w:strike/></w:rPr></w:style>"""


def read(content, after="", **parts):
    return convert("DOCX", docx(f"<w:p>{content}</w:p>{after}", STYLES, **parts), 10**6)


@pytest.mark.parametrize("look", ["<w:vanish/>", '<w:rStyle w:val="Remark"/>', '<w:color w:val="FFFFFF"/>'])
def test_hidden_text_is_left_out_and_named(look):
    page = read(run("30 days.") + run(" Really 90.", look), paragraph("Ask Ann.", "Staff"))
    assert (page.body, page.warning) == ("30 days.\n", "its hidden text is left out.")


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (run("Shown", '<w:rStyle w:val="Secret"/><w:vanish w:val="0"/>'), "Shown"),
        (run("Shown", '<w:color w:val="FFFFFF"/><w:shd w:fill="000080"/>'), "Shown"),
        (run("£60", "<w:dstrike/>") + run(" £45"), "(was ~~£60~~) £45"),
        (run("£60", '<w:rStyle w:val="Old"/>') + run(" £45"), "(was ~~£60~~) £45"),
        (run("£7") + run("50", '<w:position w:val="6"/>'), "£7.50"),
        (f'<w:fldSimple w:instr="DOCPROPERTY Fee">{run("£4.50")}</w:fldSimple>', "£4.50"),
        (f'<w:dir w:val="rtl">{run("שלום")}</w:dir>', "שלום"),
        (f"<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{run('60')}</w:ins>", "60"),
        (run("Room 1") + "<w:r><w:cr/></w:r>" + run("9 beds"), "Room 1  \n9 beds"),
        (run("Room 1") + '<w:r><w:br w:type="column"/></w:r>' + run("9 beds"), "Room 1  \n9 beds"),
        (
            f"<w:r><w:pict><v:oval><w:txbxContent>{paragraph('Closed')}</w:txbxContent></v:oval></w:pict></w:r>",
            "Closed",
        ),
    ],
)
def test_text_keeps_its_meaning(content, text):
    page = read(content)
    assert (page.body.strip(), page.warning) == (text, "")


def test_a_ticked_box_says_so():
    box = (
        '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData></w:fldChar>'
        '</w:r><w:r><w:instrText>FORMCHECKBOX</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )
    assert read(box + run(" Pets")).body == "☒ Pets\n"


@pytest.mark.parametrize("kind", ["footnote", "endnote"])
def test_a_note_stays_with_its_sentence(kind):
    note = f'<w:{kind} w:id="2"><w:p>{run("Over £80.")}{run(" Or ask.", "<w:vanish/>")}</w:p></w:{kind}>'
    content = run("Delivery is free.") + f'<w:r><w:{kind}Reference w:id="2"/></w:r>' + run(" Order now.")
    assert read(content, **{f"{kind}s": note}).body == "Delivery is free (Over £80). Order now.\n"


def test_headers_and_footers_that_print_are_given_once():
    section = (
        '<w:sectPr><w:headerReference w:type="first" r:id="header1"/>'
        '<w:footerReference w:type="default" r:id="footer1"/></w:sectPr>'
    )
    footer = paragraph("Phone 020 7946 0000") + f'<w:p><w:fldSimple w:instr=" PAGE ">{run("1")}</w:fldSimple></w:p>'
    page = read(run("Terms"), section * 2, header1=paragraph("Switched off"), footer1=footer)
    assert page.body == "Terms\n\nPhone 020 7946 0000\n"


def test_what_cannot_be_read_is_named():
    page = read(run("Dose: ") + f"<m:oMath><m:r><m:t>2x</m:t></m:r></m:oMath><w:novel>{run('5')}</w:novel>")
    assert "equations, w:novel cannot be read" in page.warning
