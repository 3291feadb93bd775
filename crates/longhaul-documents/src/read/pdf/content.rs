//! Follows a page's drawing instructions, and notes where its glyphs, rules and pictures land.
//!
//! The renderer's own interpreter does not serve: it stretches stand-in fonts' glyphs, which loses their true widths.

use std::rc::Rc;

use hayro::hayro_syntax::content::UntypedIter;
use hayro::hayro_syntax::object::{Dict, Object, Stream};
use hayro::hayro_syntax::page::Resources;
use hayro::kurbo::{Affine, Line, Point, Rect, Vec2};

use super::fonts::{Font, Fonts};
use super::glyphs::Glyph;
use super::layers::Layers;
use super::letters::{has_name, ordinary, text_at};
use super::paint::{Paint, Patch, bounds, corners, is_rectangle};
use crate::read::colour::Colour;

/// Figures may draw each other, and themselves.
const MAX_FIGURE_DEPTH: usize = 16;
const MAX_INSTRUCTION_BYTES: usize = 128 << 20;
/// What starting a figure costs, in bytes of instructions.
const FIGURE_COST: usize = 256;
const MAX_GLYPHS: usize = 500_000;
const MAX_RULES: usize = 20_000;
const MAX_PATCHES: usize = 20_000;
/// A filled shape that is thinner than this, in points, is a rule.
const MAX_RULE_WIDTH: f64 = 3.0;
/// More space than this after each letter, in ems, separates cells and not the letters of a word.
const MAX_LETTER_SPACING: f64 = 0.5;
/// In thousandths of an em.
const MAX_KERNING: f64 = 120.0;
/// How far, in ems, a glyph's ink is taken to reach beyond its core.
const INK_REACH: f64 = 0.15;

/// What is on a page, in points from its top left corner.
#[derive(Default)]
pub(super) struct Marks {
    pub(super) glyphs: Vec<Glyph>,
    pub(super) rules: Vec<Line>,
    pub(super) pictures: Vec<Picture>,
    pub(super) patches: Vec<Patch>,
    pub(super) curves: usize,
    pub(super) has_guessed_letters: bool,
    pub(super) has_hidden_layer: bool,
    pub(super) is_incomplete: bool,
}

pub(super) struct Picture {
    pub(super) area: Rect,
    /// How many glyphs were drawn before it, if it hides what is beneath.
    pub(super) glyphs_beneath: usize,
}

/// What the instruction `q` saves.
#[derive(Clone, Default)]
struct State<'a> {
    transform: Affine,
    font: Option<Rc<Font<'a>>>,
    size: f64,
    letter_spacing: f64,
    word_spacing: f64,
    stretch: f64,
    leading: f64,
    rise: f64,
    /// How glyphs are painted: 0 fills them, 3 does nothing, and from 4 on they also clip.
    text_mode: u8,
    line_width: f64,
    paint: Paint,
}

/// A stretch of instructions that the file has marked.
#[derive(Default)]
struct Marked {
    is_hidden: bool,
    /// What its glyphs really say.
    actual_text: Option<String>,
    first_glyph: usize,
}

pub(super) struct Interpreter<'r, 'a> {
    fonts: &'r mut Fonts<'a>,
    layers: &'r Layers,
    skips_figures: bool,
    state: State<'a>,
    line_start: Affine,
    pen: Affine,
    /// Whether nothing was shown since `BT`.
    is_new_text: bool,
    path: Vec<Vec<Point>>,
    marked: Vec<Marked>,
    depth: usize,
    bytes_run: usize,
    pub(super) marks: Marks,
}

impl Marks {
    /// Whether no patch was dropped, so that a place without one is known to be bare.
    pub(super) fn has_all_patches(&self) -> bool {
        self.patches.len() < MAX_PATCHES
    }
}

impl<'r, 'a> Interpreter<'r, 'a> {
    pub(super) fn new(fonts: &'r mut Fonts<'a>, layers: &'r Layers, transform: Affine, skips_figures: bool) -> Self {
        Self {
            fonts,
            layers,
            skips_figures,
            state: State { transform, stretch: 1.0, paint: Paint::black(), ..State::default() },
            line_start: Affine::IDENTITY,
            pen: Affine::IDENTITY,
            is_new_text: false,
            path: Vec::new(),
            marked: Vec::new(),
            depth: 0,
            bytes_run: 0,
            marks: Marks::default(),
        }
    }

    pub(super) fn run(&mut self, content: &[u8], resources: &Resources<'a>) {
        self.bytes_run += content.len() + FIGURE_COST;
        let mut saved = Vec::new();
        let mut numbers: Vec<f64> = Vec::new();
        let mut instructions = UntypedIter::new(content);
        while let Some(instruction) = instructions.next() {
            numbers.clear();
            numbers.extend(instruction.operands().filter_map(number));
            let operator: &[u8] = instruction.operator;
            match (operator, instruction.operands().next(), instruction.operands().last()) {
                (b"q", _, _) => saved.push(self.state.clone()),
                (b"Q", _, _) => {
                    if let Some(state) = saved.pop() {
                        self.state = state;
                    }
                }
                (b"Tf", Some(Object::Name(name)), _) => {
                    self.state.font = Some(self.fonts.get(resources.get_font(name).unwrap_or_default()));
                    self.state.size = numbers.last().copied().unwrap_or(1.0);
                }
                (b"Tj" | b"TJ", _, Some(text)) => self.show(text),
                (b"'" | b"\"", _, Some(text)) => {
                    if let [word_spacing, letter_spacing] = numbers[..] {
                        self.state.word_spacing = word_spacing;
                        self.state.letter_spacing = letter_spacing;
                    }
                    self.next_line(0.0, -self.state.leading);
                    self.show(text);
                }
                (b"Do", Some(Object::Name(name)), _) => match resources.get_x_object(name) {
                    Some(object) => self.draw_object(&object, resources),
                    None => self.marks.is_incomplete = true,
                },
                (b"gs", Some(Object::Name(name)), _) => {
                    self.state.paint.set_parameters(&resources.get_ext_g_state(name).unwrap_or_default());
                }
                (b"scn", _, Some(Object::Name(_))) => {
                    self.state.paint.is_pattern = true;
                    self.state.paint.colour = None;
                }
                // A gradient fills all that it is clipped to.
                (b"sh", _, _) => self.add_patch(Rect::new(f64::MIN, f64::MIN, f64::MAX, f64::MAX), false, None),
                (b"BI", _, _) => self.draw_picture(false),
                (b"BMC" | b"BDC", _, properties) => self.begin_marked(properties, resources),
                (b"EMC", _, _) => self.end_marked(),
                _ => {
                    self.set_state(operator, &numbers);
                    self.trace(operator, &numbers);
                }
            }
        }
    }

    fn set_state(&mut self, operator: &[u8], numbers: &[f64]) {
        match (operator, numbers) {
            (b"cm", &[a, b, c, d, e, f]) => self.state.transform *= Affine::new([a, b, c, d, e, f]),
            (b"BT", _) => {
                self.is_new_text = true;
                self.start_line(Affine::IDENTITY);
            }
            (b"Tm", &[a, b, c, d, e, f]) => self.start_line(Affine::new([a, b, c, d, e, f])),
            (b"Td", &[x, y]) => self.next_line(x, y),
            (b"TD", &[x, y]) => {
                self.state.leading = -y;
                self.next_line(x, y);
            }
            (b"T*", _) => self.next_line(0.0, -self.state.leading),
            (b"Tc", &[spacing]) => self.state.letter_spacing = spacing,
            (b"Tw", &[spacing]) => self.state.word_spacing = spacing,
            (b"Tz", &[percent]) => self.state.stretch = percent / 100.0,
            (b"TL", &[leading]) => self.state.leading = leading,
            (b"Ts", &[rise]) => self.state.rise = rise,
            (b"Tr", &[mode]) => {
                self.state.text_mode = mode as u8;
                self.state.paint.is_masked |= mode >= 4.0;
            }
            (b"w", &[width]) => self.state.line_width = width,
            _ => self.state.paint.set_colour(operator, numbers),
        }
    }

    fn start_line(&mut self, start: Affine) {
        self.line_start = start;
        self.pen = start;
    }

    fn next_line(&mut self, x: f64, y: f64) {
        self.start_line(self.line_start * Affine::translate((x, y)));
    }

    /// Shows a string, or an array of strings and the distances between them.
    fn show(&mut self, text: &Object<'_>) {
        let font = match &self.state.font {
            Some(font) => Rc::clone(font),
            None => self.fonts.get(Dict::empty()),
        };
        let items: Vec<Object<'_>> = match text {
            Object::Array(items) => items.iter::<Object<'_>>().collect(),
            _ => vec![text.clone()],
        };
        let first = self.marks.glyphs.len();
        let forward = if font.is_vertical() { Vec2::new(0.0, -1.0) } else { Vec2::new(self.state.stretch, 0.0) };
        for item in &items {
            if let Object::String(string) = item {
                self.show_string(string.as_bytes(), &font, forward);
            } else if let Some(thousandths) = number(item) {
                let sign = if font.is_vertical() { 1.0 } else { -1.0 };
                self.pen *= Affine::translate(forward * (sign * thousandths / 1000.0 * self.state.size));
            }
        }

        // Spacing after only one or two letters, or that is taken back, is a way of jumping to the next word or cell.
        let is_taken_back = items.iter().filter_map(number).any(|thousandths| thousandths > MAX_KERNING);
        let shown = &mut self.marks.glyphs[first..];
        self.marks.has_guessed_letters |= font.is_guessed && shown.iter().any(|glyph| !glyph.is_space());
        if let Some(glyph) = shown.first_mut() {
            glyph.starts_piece = true;
        }
        if self.is_new_text && shown.len() > 1 {
            shown[0].starts_text = true;
        }
        self.is_new_text = false;
        let spacing = self.state.letter_spacing / self.state.size;
        if shown.len() > 2 && !is_taken_back && spacing.abs() < MAX_LETTER_SPACING {
            for glyph in shown {
                glyph.width = (glyph.width + spacing * glyph.size).max(0.0);
            }
        }
    }

    fn show_string(&mut self, string: &[u8], font: &Font<'a>, forward: Vec2) {
        let placed = self.state.transform * self.pen;
        let along = (placed * forward.to_point() - placed * Point::ZERO) * self.state.size;
        let scale_along = (placed * forward.normalize().to_point() - placed * Point::ZERO).hypot();
        let size = (placed.determinant() / scale_along * self.state.size * font.em).abs();
        let degrees = along.atan2().to_degrees().round() as i32;
        let spacing_sign = if font.is_vertical() { -1.0 } else { 1.0 };
        let is_shown = size.is_normal() && !self.is_hidden();
        let is_only_filled = self.state.text_mode == 0;
        let is_invisible = self.state.text_mode == 3 || (is_only_filled && self.state.paint.is_clear());
        let colour = if is_only_filled && !self.state.paint.is_blended { self.state.paint.colour } else { None };

        let mut distance = 0.0;
        for letter in font.letters(string) {
            let origin = placed * (Point::new(0.0, self.state.rise) + forward * distance);
            let word_spacing = if letter.is_word_gap { self.state.word_spacing } else { 0.0 };
            distance += letter.advance * self.state.size + spacing_sign * (self.state.letter_spacing + word_spacing);
            if self.marks.glyphs.len() >= MAX_GLYPHS {
                self.marks.is_incomplete = true;
            } else if is_shown {
                let width = (letter.advance * along.hypot()).abs();
                let mut glyph = Glyph {
                    text: letter.text,
                    origin,
                    degrees,
                    width,
                    size,
                    is_invisible,
                    colour,
                    is_clipped: false,
                    starts_piece: false,
                    starts_text: false,
                };
                glyph.is_clipped = !self.state.paint.reaches(glyph.core().inflate(INK_REACH * size, INK_REACH * size));
                self.marks.glyphs.push(glyph);
            }
        }
        self.pen *= Affine::translate(forward * distance);
    }

    fn trace(&mut self, operator: &[u8], numbers: &[f64]) {
        let transform = self.state.transform;
        match (operator, numbers) {
            (b"m", &[x, y]) => self.path.push(vec![transform * Point::new(x, y)]),
            (b"l", &[x, y]) => {
                if let Some(points) = self.path.last_mut() {
                    points.push(transform * Point::new(x, y));
                }
            }
            (b"c" | b"v" | b"y", &[.., x, y]) => {
                self.marks.curves += 1;
                self.path.push(vec![transform * Point::new(x, y)]);
            }
            (b"re", &[x, y, width, height]) => {
                self.path.push(self.outline(Rect::new(x, y, x + width, y + height)));
            }
            (b"S" | b"s", _) => self.paint(false, true),
            (b"B" | b"B*" | b"b" | b"b*", _) => self.paint(true, true),
            (b"f" | b"f*" | b"F", _) => self.paint(true, false),
            (b"W" | b"W*", _) => self.state.paint.clip_to(&self.path),
            (b"n", _) => self.path.clear(),
            _ => {}
        }
    }

    /// Where the outline of `area` lands on the page.
    fn outline(&self, area: Rect) -> Vec<Point> {
        corners(area).into_iter().map(|corner| self.state.transform * corner).collect()
    }

    fn add_patch(&mut self, area: Rect, is_solid: bool, colour: Option<Colour>) {
        let area = self.state.paint.clipped(area);
        let thickness = area.width().min(area.height());
        if self.is_hidden() || self.marks.patches.len() >= MAX_PATCHES || thickness <= 0.0 {
            return;
        }
        // A letter can still be read where a rule runs through it.
        let is_opaque = is_solid && thickness >= MAX_RULE_WIDTH && self.state.paint.is_opaque();
        self.marks.patches.push(Patch { area, glyphs_before: self.marks.glyphs.len(), is_opaque, colour });
    }

    fn paint(&mut self, is_filled: bool, is_stroked: bool) {
        let path = std::mem::take(&mut self.path);
        if is_filled {
            let is_solid = is_rectangle(&path) && !self.state.paint.is_pattern;
            self.add_patch(bounds(&path), is_solid, self.state.paint.colour);
        }
        // A thick line may be a band with white text on it.
        let thickness = self.state.line_width * self.state.transform.determinant().abs().sqrt();
        if is_stroked && thickness > MAX_RULE_WIDTH {
            self.add_patch(bounds(&path).inflate(thickness / 2.0, thickness / 2.0), false, None);
        }
        for points in path {
            let area = bounds(std::slice::from_ref(&points));
            if is_stroked || area.width().min(area.height()) < MAX_RULE_WIDTH {
                let room = MAX_RULES.saturating_sub(self.marks.rules.len());
                self.marks.rules.extend(points.windows(2).map(|ends| Line::new(ends[0], ends[1])).take(room));
            }
        }
    }

    /// Draws a picture, or a figure that has instructions of its own.
    pub(super) fn draw_object(&mut self, object: &Stream<'a>, resources: &Resources<'a>) {
        let dictionary = object.dict();
        if self.is_hidden() || self.layers.hides(dictionary, b"OC") {
            self.marks.has_hidden_layer = true;
            return;
        }
        if has_name(dictionary, "Subtype", "Image") {
            let is_opaque =
                !["SMask", "SMaskInData", "Mask", "ImageMask"].iter().any(|key| dictionary.contains_key(key));
            self.draw_picture(is_opaque);
            return;
        }
        if self.skips_figures {
            return;
        }
        if self.depth >= MAX_FIGURE_DEPTH || self.bytes_run > MAX_INSTRUCTION_BYTES {
            self.marks.is_incomplete = true;
            return;
        }
        let Ok(content) = object.decoded_data() else {
            self.marks.is_incomplete = true;
            return;
        };

        let outer = self.state.clone();
        self.state.transform *= dictionary.get::<[f64; 6]>("Matrix").map_or(Affine::IDENTITY, Affine::new);
        self.state.paint.enter_figure();
        if let Some([x0, y0, x1, y1]) = dictionary.get::<[f64; 4]>("BBox") {
            let outline = self.outline(Rect::new(x0, y0, x1, y1));
            self.state.paint.clip_to(&[outline]);
        }
        let own_resources = dictionary.get::<Dict<'a>>("Resources").map(Resources::new);
        self.depth += 1;
        self.run(&content, own_resources.as_ref().unwrap_or(resources));
        self.depth -= 1;
        self.state = outer;
    }

    fn draw_picture(&mut self, is_opaque: bool) {
        let outline = [self.outline(Rect::new(0.0, 0.0, 1.0, 1.0))];
        let area = bounds(&outline);
        self.add_patch(area, is_opaque && is_rectangle(&outline), None);
        let glyphs_beneath = if is_opaque { self.marks.glyphs.len() } else { 0 };
        self.marks.pictures.push(Picture { area, glyphs_beneath });
    }

    fn is_hidden(&self) -> bool {
        self.marked.last().is_some_and(|marked| marked.is_hidden)
    }

    fn begin_marked(&mut self, properties: Option<&Object<'_>>, resources: &Resources<'a>) {
        let mut marked =
            Marked { is_hidden: self.is_hidden(), actual_text: None, first_glyph: self.marks.glyphs.len() };
        match properties {
            Some(Object::Name(name)) if self.layers.hides(&resources.properties, name) => {
                marked.is_hidden = true;
                self.marks.has_hidden_layer = true;
            }
            Some(Object::Dict(properties)) if properties.contains_key("ActualText") => {
                marked.actual_text = Some(ordinary(&text_at(properties, "ActualText")));
            }
            _ => {}
        }
        self.marked.push(marked);
    }

    /// Puts the actual text in place of the glyphs that show it, if they are on one line.
    fn end_marked(&mut self) {
        let Marked { actual_text, first_glyph, .. } = self.marked.pop().unwrap_or_default();
        let Some(text) = actual_text else {
            return;
        };
        let glyphs = &mut self.marks.glyphs;
        let shown = glyphs.get(first_glyph..).unwrap_or_default();
        let Some(first) = shown.first() else {
            return;
        };
        let last = &shown[shown.len() - 1];
        let reach = Affine::rotate(-f64::from(first.degrees).to_radians()) * (last.origin - first.origin).to_point();
        if reach.y.abs() < first.size {
            let width = first.width.max(reach.x + last.width);
            let is_clipped = shown.iter().all(|glyph| glyph.is_clipped);
            let whole = Glyph { text: text.into(), width, is_clipped, ..first.clone() };
            glyphs.truncate(first_glyph);
            glyphs.push(whole);
        }
    }
}

fn number(object: &Object<'_>) -> Option<f64> {
    match object {
        Object::Number(number) => Some(number.as_f64()),
        _ => None,
    }
}
