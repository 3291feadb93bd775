//! Reads the text of a shape or of a cell on a slide, with its bullets and numbers.

use super::line::{Line, Marks, Script, one_line};
use super::markup::{LEVELS, alternative, is_true, number, value};
use super::math::equation;
use super::numerals::numeral;
use super::source::Source;
use super::symbols::{bullet, in_font};
use crate::read::colour::Colour;
use crate::xml::{Element, Node};

/// How the name of a numbering scheme starts, and Word's name for the same format.
const FORMATS: [(&str, &str); 8] = [
    ("arabic", "decimal"),
    ("alphaLc", "lowerLetter"),
    ("alphaUc", "upperLetter"),
    ("romanLc", "lowerRoman"),
    ("romanUc", "upperRoman"),
    ("circleNum", "decimalEnclosedCircle"),
    ("ea1Ch", "chineseCounting"),
    ("ea1Jpn", "ideographDigital"),
];

#[derive(Clone, PartialEq)]
enum Bullet {
    Absent,
    Sign(String),
    Number { scheme: String, start: u16 },
}

/// The bullet of each level, where one is set.
#[derive(Clone, Default)]
pub(crate) struct Bullets([Option<Bullet>; LEVELS]);

impl Bullets {
    /// From a style with a child for each level.
    pub(crate) fn of(style: Option<Node<'_, '_>>) -> Self {
        Self(std::array::from_fn(|level| bullet_in(style?.child(&format!("lvl{}pPr", level + 1))?)))
    }

    /// These, and those of `inherited` where these set none.
    pub(crate) fn over(&self, inherited: &Self) -> Self {
        Self(std::array::from_fn(|level| self.0[level].as_ref().or(inherited.0[level].as_ref()).cloned()))
    }
}

fn bullet_in(properties: Node<'_, '_>) -> Option<Bullet> {
    for setting in properties.children() {
        match setting.local_name() {
            "buNone" => return Some(Bullet::Absent),
            "buChar" | "buBlip" => {
                let sign: String = setting.get("char").unwrap_or_default().chars().take(1).collect();
                return Some(Bullet::Sign(bullet(&sign, typeface(properties, "buFont"))));
            }
            "buAutoNum" => {
                let scheme = setting.get("type").unwrap_or_default().to_owned();
                return Some(Bullet::Number { scheme, start: number(setting.get("startAt")).unwrap_or(1) });
            }
            _ => {}
        }
    }
    None
}

fn typeface<'a>(properties: Node<'a, '_>, name: &str) -> Option<&'a str> {
    properties.child(name)?.get("typeface")
}

/// One line for each paragraph of `body`.
pub(crate) fn paragraphs(body: Node<'_, '_>, inherited: &Bullets, source: &Source<'_, '_>) -> String {
    let bullets = Bullets::of(body.child("lstStyle")).over(inherited);
    // For each level, the bullet of its latest item, and how many items in a row came before that one with the same.
    let mut counts: [Option<(Bullet, usize)>; LEVELS] = Default::default();
    let mut lines = Vec::new();
    for paragraph in body.all("p") {
        let text = paragraph_line(paragraph, Some(source)).text();
        if text.is_empty() {
            continue;
        }
        let properties = paragraph.child("pPr");
        let level = number::<usize>(properties.and_then(|node| node.get("lvl"))).unwrap_or(0).min(LEVELS - 1);
        let own = properties.and_then(bullet_in).or_else(|| bullets.0[level].clone()).unwrap_or(Bullet::Absent);

        let earlier = match &counts[level] {
            Some((latest, earlier)) if *latest == own => earlier + 1,
            _ => 0,
        };
        let label = match &own {
            Bullet::Absent => String::new(),
            Bullet::Sign(sign) => format!("{sign} "),
            Bullet::Number { scheme, start } => item_number(usize::from(*start) + earlier, scheme),
        };
        counts[level..].fill(None);
        counts[level] = Some((own, earlier));
        lines.push(format!("{}{label}{text}", "  ".repeat(level)));
    }
    lines.join("\n")
}

fn item_number(count: usize, scheme: &str) -> String {
    let format = FORMATS.iter().find(|(start, _)| scheme.starts_with(*start));
    let text = format.and_then(|(_, format)| numeral(count, format)).unwrap_or_else(|| count.to_string());
    if scheme.ends_with("ParenBoth") {
        format!("({text}) ")
    } else if scheme.ends_with("ParenR") {
        format!("{text}) ")
    } else if scheme.ends_with("Plain") {
        format!("{text} ")
    } else {
        format!("{text}. ")
    }
}

/// The text of `body` on one line, without bullets or links.
pub(super) fn plain_text(body: Node<'_, '_>) -> String {
    let lines: Vec<String> = body.all("p").map(|paragraph| paragraph_line(paragraph, None)).map(unemphasised).collect();
    one_line(&lines.join("\n"))
}

fn unemphasised(mut line: Line) -> String {
    line.drop_emphasis();
    line.text()
}

fn paragraph_line(paragraph: Node<'_, '_>, source: Option<&Source<'_, '_>>) -> Line {
    let mut line = Line::default();
    let mut pending: Vec<Node<'_, '_>> = paragraph.children().rev().collect();
    while let Some(node) = pending.pop() {
        match node.local_name() {
            "r" | "fld" => push_run(&mut line, node, source),
            "br" => line.push("\n", &Marks::default()),
            "oMath" | "oMathPara" => line.push(&equation(node), &Marks::default()),
            "AlternateContent" => pending.extend(alternative(node)),
            _ => pending.extend(node.children().rev()),
        }
    }
    line
}

fn push_run(line: &mut Line, run: Node<'_, '_>, source: Option<&Source<'_, '_>>) {
    let stored = run.child("t").map(|node| node.inner_text()).unwrap_or_default();
    let Some(properties) = run.child("rPr") else {
        line.push(&stored, &Marks::default());
        return;
    };

    // The font for symbols applies only to the private use area.
    let mut text = String::new();
    let is_private = |letter: &char| ('\u{f000}'..='\u{f0ff}').contains(letter);
    let letters: Vec<char> = stored.chars().collect();
    for stretch in letters.chunk_by(|one, next| is_private(one) == is_private(next)) {
        let symbol_font = if is_private(&stretch[0]) { typeface(properties, "sym") } else { None };
        let stretch: String = stretch.iter().collect();
        text.push_str(&in_font(&stretch, symbol_font.or(typeface(properties, "latin"))));
    }

    let baseline: f64 = number(properties.get("baseline").map(|share| share.trim_end_matches('%'))).unwrap_or(0.0);
    let link = match properties.child("hlinkClick").and_then(|click| source?.link(click, "id")) {
        Some(link) if link.is_external => Some(link.target.clone()),
        _ => None,
    };
    let colour = |name: &str| value(properties, &[name, "srgbClr"]).and_then(Colour::parse);
    let marks = Marks {
        link,
        highlight: colour("highlight").and_then(Colour::as_background),
        is_red: colour("solidFill").is_some_and(Colour::is_red),
        is_struck: matches!(properties.get("strike"), Some("sngStrike" | "dblStrike")),
        is_bold: is_true(properties.get("b")),
        is_italic: is_true(properties.get("i")),
        script: if baseline > 0.0 {
            Script::Raised
        } else if baseline < 0.0 {
            Script::Lowered
        } else {
            Script::Normal
        },
        ..Marks::default()
    };
    line.push(&text, &marks);
}
