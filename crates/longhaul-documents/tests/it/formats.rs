//! Telling formats apart, and reading mail, RTF, OpenDocument, EPUB and OFD.

use std::io::{Cursor, Write};

use longhaul_documents::{Document, Format, ReadOptions, read};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn try_read(name: &str, bytes: &[u8]) -> Result<Document, String> {
    read(bytes, &ReadOptions { format: Format::of(name, bytes), url: None, is_second_try: false })
}

#[track_caller]
fn assert_reads(name: &str, bytes: &[u8], pieces: &[&str]) {
    let text = try_read(name, bytes).unwrap().text(1);
    let mut rest = text.as_str();
    for piece in pieces {
        rest = rest.split_once(piece).unwrap_or_else(|| panic!("no {piece:?} in its place in:\n{text}")).1;
    }
}

fn zipped(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn compound(streams: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    for (path, content) in streams {
        if let Some((folder, _)) = path.rsplit_once('/') {
            file.create_storage_all(folder).unwrap();
        }
        let mut stream = file.create_stream(path).unwrap();
        stream.write_all(content).unwrap();
        stream.flush().unwrap();
    }
    file.into_inner().into_inner()
}

#[test]
fn content_tells_a_format_before_the_name_does() {
    let cases = [
        ("a.wps", zipped(&[("word/document.xml", "")]), Format::Words),
        ("a.doc", zipped(&[("xl/workbook.xml", "")]), Format::Sheets),
        ("a.et", compound(&[("Workbook", vec![1])]), Format::Sheets),
        ("a.dps", compound(&[("PowerPoint Document", vec![1])]), Format::Slides),
        ("download", zipped(&[("OFD.xml", "")]), Format::Ofd),
        ("a.pdf", b"\xFF\xD8\xFF\xE0".to_vec(), Format::Picture),
        ("a", b"\0\0\0\x18ftypheic".to_vec(), Format::Picture),
        ("a.doc", b"MIME-Version: 1.0\n\nx".to_vec(), Format::Mail),
        ("a.dot", b"digraph {}".to_vec(), Format::Text),
        ("a.txt", b"BMW sold more cars this year".to_vec(), Format::Text),
    ];
    for (name, bytes, format) in cases {
        assert_eq!(Format::of(name, &bytes), format, "{name}");
    }
    assert!(try_read("a.png", b"\x89PNG\r\n\x1a\n").unwrap().parts[0].is_scan);
    assert!(try_read("a.bin", &zipped(&[("a", "b")])).unwrap_err().contains("a ZIP archive"));
    assert!(!try_read("a.bin", &[0, 1, 2, 0]).unwrap_err().contains("UTF-16"));
}

#[test]
fn a_mail_is_read_with_its_attachments_and_names_those_that_are_not() {
    let mail = "From: Sales <s@example.com>\nSubject: =?gbk?b?1cu1pQ==?=\nContent-Type: multipart/mixed; boundary=b\n\n\
        --b\nContent-Type: text/html\n\n<p>Pay &lt;soon</p>\n\
        --b\nContent-Type: text/csv; name=a.csv\nContent-Transfer-Encoding: base64\n\nw/uzxiy98LbuCrGxvqm31rmry74sODAK\n\
        --b\nContent-Type: image/gif; name=logo.gif\n\nGIF89a\n--b--\n";
    let pieces = ["From: Sales <s@example.com>", "Subject: 账单", "Pay", "[attachment 1: a.csv]", "北京分公司 | 80"];
    assert_reads("a.eml", mail.as_bytes(), &pieces);
    assert_reads("a.eml", mail.as_bytes(), &["[attachment 2: logo.gif]\n[not read: it is a picture"]);

    let nested = "Subject: outer\nContent-Type: message/rfc822\n\n".repeat(5) + "Subject: inner\n\nSecret";
    assert_reads("a.eml", nested.as_bytes(), &["lies within more than 3 other files"]);
}

#[test]
fn an_outlook_message_is_read_with_its_recipients_and_attachments() {
    let wide = |text: &str| -> Vec<u8> { text.encode_utf16().flat_map(u16::to_le_bytes).collect() };
    let copied = [vec![0; 8], vec![3, 0, 0x15, 0x0C, 0, 0, 0, 0], 2_u64.to_le_bytes().to_vec()].concat();
    let file = compound(&[
        ("__properties_version1.0", vec![0; 32]),
        ("__substg1.0_0037001F", wide("报价")),
        ("__substg1.0_1000001E", b"See the list.".to_vec()),
        ("__recip_version1.0_#00000000/__properties_version1.0", copied),
        ("__recip_version1.0_#00000000/__substg1.0_39FE001F", wide("c@example.com")),
        ("__attach_version1.0_#00000000/__substg1.0_3707001F", wide("list.csv")),
        ("__attach_version1.0_#00000000/__substg1.0_37010102", b"item,price\npen,3\n".to_vec()),
    ]);
    assert_reads("a.msg", &file, &["Cc: c@example.com", "Subject: 报价", "See the list.", "list.csv", "pen | 3"]);
}

#[test]
fn rtf_keeps_its_encodings_marks_and_columns() {
    let source = br#"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset134 SimSun;}}
{\*\revtbl{Unknown;}{Sales;}}{\header Draft\par}\pard\outlinelevel0 Terms\par\pard
caf\'e9 {\f1\'bd\'f0\'b6\'ee} \u-10179?\u-8704?{\deleted\revauthdel1 30}{\v secret}{\footnote Net.}
{\field{\*\fldinst HYPERLINK "https://example.com"}{\fldrslt site}}{\pict 00ff}\par
\trowd\cellx1000\cellx2000\cellx3000\intbl a\cell b\cell c\cell\row
\trowd\cellx2000\cellx3000\intbl sum\cell 9\cell\row\pard End\par}"#;
    let pieces = [
        "# Terms",
        "café 金额 😀[deleted by Sales: 30][hidden: secret][note: Net.][site](https://example.com)[picture]",
        "| a | b | c |",
        "| sum |  | 9 |",
        "End",
        "[header: Draft]",
    ];
    assert_reads("a.doc", source, &pieces);
    assert_reads("a.rtf", br"{\rtf1 half", &["cut off", "half"]);
}

#[test]
fn rtf_tells_of_its_colours_and_shapes() {
    let source = br"{\rtf1{\colortbl;\red255\green0\blue0;\red255\green255\blue0;}{\highlight2 Check}{\cf1 late}
{\shp{\*\shpinst{\sp{\sn gtextUNICODE}{\sv DRAFT}}}}{\shp{\*\shpinst{\sp{\sn shapeType}{\sv 20}}}}\par}";
    assert_reads(
        "a.rtf",
        source,
        &["Shapes without text", "[highlighted yellow: Check][in red: late][WordArt: DRAFT]\n"],
    );
}

#[test]
fn an_open_document_deck_has_its_master_s_text_its_footer_and_its_descriptions() {
    let styles = r#"<document-styles><master-styles><master-page name="M">
        <frame class="title"><text-box><p>Click here</p></text-box></frame>
        <frame><text-box><p>Internal</p></text-box></frame></master-page>
        <master-page name="Unused"><rect><p>Other</p></rect></master-page></master-styles></document-styles>"#;
    let content = r#"<document-content><body><presentation><footer-decl name="f">May</footer-decl>
        <page master-page-name="M" use-footer-name="f"><g><desc>Steps</desc><rect><p>Order</p></rect></g></page>
        </presentation></body></document-content>"#;
    let file = zipped(&[("content.xml", content), ("styles.xml", styles), ("META-INF/manifest.xml", "<manifest/>")]);
    assert_reads("a.odp", &file, &["add this text: Internal]", "Order [description: Steps]", "[footer: May]"]);
}

fn open_document(body: &str) -> Vec<u8> {
    let content = format!(
        r#"<document-content><automatic-styles><list-style name="L"><list-level-style-number level="1" num-format="a"
        num-suffix=")"/></list-style><style name="off"><drawing-page-properties visibility="hidden"/></style>
        <list-style name="bare"><list-level-style-number level="1" num-format=""/></list-style>
        <list-style name="N"><list-level-style-number level="1" num-format="1"/>
        <list-level-style-number level="2" num-format="1" display-levels="2"/></list-style>
        </automatic-styles><body>{body}</body></document-content>"#
    );
    zipped(&[("content.xml", &content), ("META-INF/manifest.xml", "<manifest/>")])
}

#[test]
fn an_open_document_keeps_numbers_changes_spans_and_notes() {
    let text = open_document(
        r#"<text><tracked-changes><changed-region id="c"><deletion><change-info><creator>Sales</creator></change-info>
        <p>May</p></deletion></changed-region></tracked-changes><h outline-level="2">Plan</h>
        <p>In <change change-id="c"/>June<note note-class="footnote"><note-body><p>If dry.</p></note-body></note></p>
        <list style-name="L"><list-item><p>one</p></list-item><list-item><p>two</p></list-item></list>
        <table><table-row><table-cell number-rows-spanned="2"><p>North</p></table-cell>
        <table-cell number-columns-repeated="2"><p>5</p></table-cell></table-row>
        <table-row><covered-table-cell/><table-cell/><table-cell><p>7</p></table-cell></table-row></table></text>"#,
    );
    let line = "In [deleted by Sales: May]June[footnote: If dry.]";
    assert_reads("a.odt", &text, &["## Plan", line, "a) one\nb) two", "| North | 5 | 5 |", "| North |  | 7 |"]);

    let deck = open_document(
        r#"<presentation><page style-name="off"><frame class="title"><text-box><p>Goals</p></text-box></frame>
        <frame><image/><desc>A map</desc></frame><notes><frame><text-box><p>Smile</p></text-box></frame></notes>
        </page></presentation>"#,
    );
    assert_reads("a.odp", &deck, &["[slide 1 (hidden)]", "# Goals", "[picture: A map]", "[notes: Smile]"]);
}

#[test]
fn an_open_document_gets_no_bullets_numbers_or_fields_that_it_does_not_show() {
    let text = open_document(
        r#"<text><forms><form><fixed-text id="f" name="n" label="Name"/></form></forms>
        <list style-name="bare"><list-item><p>Intro</p></list-item></list>
        <list style-name="N"><list-item><list><list-item><p>inner</p></list-item></list></list-item>
        <list-item><p>outer</p></list-item></list>
        <table><table-row><table-cell><list><list-item><p>5</p></list-item></list></table-cell></table-row></table>
        <p><control control="f"/></p></text>"#,
    );
    assert_reads("a.odt", &text, &["\nIntro", "1.1 inner\n2 outer", "| 5 |", "[text box: Name]"]);
}

#[test]
fn a_file_that_is_nested_too_deep_is_refused_for_that() {
    let page = "<span>".repeat(1001) + "x";
    assert!(try_read("a.html", page.as_bytes()).unwrap_err().contains("nested over 1000 deep"));
    let text = open_document(&format!("<text>{}<p>x</p>{}</text>", "<section>".repeat(70), "</section>".repeat(70)));
    assert!(try_read("a.odt", &text).unwrap_err().ends_with("nested too deep is left out"));
}

#[test]
fn a_book_follows_its_spine_and_says_what_is_protected() {
    let book = |locked: &str| {
        zipped(&[
            ("META-INF/container.xml", r#"<container><rootfile full-path="b/book.opf"/></container>"#),
            ("META-INF/encryption.xml", &format!("<encryption>{locked}</encryption>")),
            (
                "b/book.opf",
                r#"<package><manifest><item id="a" href="a.xhtml"/><item id="z" href="z.xhtml"/></manifest>
                <spine><itemref idref="z"/><itemref idref="a"/></spine></package>"#,
            ),
            ("b/a.xhtml", "<html><body><p>Last</p></body></html>"),
            ("b/z.xhtml", "<html><head><title/></head><body><h1>Start</h1><![CDATA[R&D]]></body></html>"),
        ])
    };
    assert_reads("a.epub", &book(""), &["[chapter 1: Start]", "&D", "[chapter 2]\nLast"]);
    assert_reads("a.epub", &book(r#"<CipherReference URI="b/a.xhtml"/>"#), &["Start", "protected by DRM"]);
}

#[test]
fn an_invoice_s_values_stand_beside_the_labels_of_its_template() {
    let objects = |texts: &[(u32, u32, &str)]| -> String {
        let mut xml = String::new();
        for (x, y, text) in texts {
            xml.push_str(&format!(
                r#"<TextObject Boundary="{x} {y} 30 5" Size="4"><TextCode X="0" Y="4">{text}</TextCode></TextObject>"#
            ));
        }
        xml
    };
    let labels = objects(&[(10, 10, "号码："), (10, 20, "名称"), (50, 20, "数量"), (90, 20, "金额")]);
    let values = objects(&[(90, 30, "75.00"), (10, 30, "纸"), (25, 10, "0042")]);
    let file = zipped(&[
        ("OFD.xml", "<OFD><DocBody><DocRoot>D/Document.xml</DocRoot></DocBody></OFD>"),
        (
            "D/Document.xml",
            r#"<Document><CommonData><TemplatePage ID="2" BaseLoc="T.xml"/></CommonData>
            <Pages><Page ID="1" BaseLoc="/D/P.xml"/></Pages><Attachments>A.xml</Attachments></Document>"#,
        ),
        ("D/T.xml", &format!("<Page>{labels}</Page>")),
        ("D/P.xml", &format!(r#"<Page><Template TemplateID="2"/>{values}<ImageObject/></Page>"#)),
        ("D/A.xml", r#"<Attachments><Attachment Name="bill"><FileLoc>i.xml</FileLoc></Attachment></Attachments>"#),
        ("D/i.xml", "<Total>75.00</Total>"),
    ]);
    let page = "号码：0042\n名称 | 数量 | 金额\n纸 |  | 75.00\n[picture, not read]";
    assert_reads("a.ofd", &file, &[page, "[attachment 1: bill.xml]\n<Total>"]);
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn rtf_loses_no_word_whatever_its_structure(
        pieces in prop::collection::vec(r"\{|\}|\\(par|cell|row|intbl|pard|trowd|cellx900|clvmrg|footnote|v) ", 0..40),
    ) {
        let body: String = pieces.iter().enumerate().map(|(number, piece)| format!("{piece}w{number}w ")).collect();
        let text = try_read("a.rtf", format!("{{\\rtf1 Start {body}}}").as_bytes()).unwrap().text(1);
        for number in 0..pieces.len() {
            let word = format!("w{number}w");
            prop_assert!(text.contains(&word), "{}", text);
        }
    }
}
