//! Follows how a page's shapes are painted, as far as that decides whether text under or on them can be seen.

use hayro::hayro_syntax::object::Dict;
use hayro::kurbo::{Point, Rect};

use super::letters::text_at;
use crate::read::colour::Colour;

/// An edge that leans by less than this, in points, is upright or level.
const MAX_LEAN: f64 = 0.01;

/// Something other than text that was painted.
pub(super) struct Patch {
    /// Its bounds.
    pub(super) area: Rect,
    /// How many glyphs were drawn before it.
    pub(super) glyphs_before: usize,
    /// Whether it hides all that lies within its bounds. Where that is in doubt, it does not.
    pub(super) is_opaque: bool,
    /// `None` if it has several, or one that is not known.
    pub(super) colour: Option<Colour>,
}

/// The paint for filling, and where it may go.
#[derive(Clone, Default)]
pub(super) struct Paint {
    /// `None` if it is not known.
    pub(super) colour: Option<Colour>,
    pub(super) is_pattern: bool,
    /// From 0, which is opaque, to 1.
    transparency: f64,
    pub(super) is_blended: bool,
    has_soft_mask: bool,
    /// The bounds of what it is clipped to.
    clip: Option<Rect>,
    /// Whether something that cannot be undone lets through what is beneath, such as a clip that is no rectangle.
    pub(super) is_masked: bool,
}

impl Paint {
    /// What a page starts with.
    pub(super) fn black() -> Self {
        Self { colour: Some(Colour::BLACK), ..Self::default() }
    }

    pub(super) fn set_colour(&mut self, operator: &[u8], numbers: &[f64]) {
        if !matches!(operator, b"g" | b"rg" | b"k" | b"cs" | b"sc" | b"scn") {
            return;
        }
        self.is_pattern = false;
        let lights = match (operator, numbers) {
            _ if numbers.iter().any(|number| !(0.0..=1.0).contains(number)) => None,
            (b"k", &[cyan, magenta, yellow, black]) => {
                Some([cyan, magenta, yellow].map(|ink| (1.0 - ink) * (1.0 - black)))
            }
            // In another colour space, a single 1 may be an ink at its full strength.
            (b"g", &[grey]) => Some([grey; 3]),
            (_, &[red, green, blue]) => Some([red, green, blue]),
            _ => None,
        };
        self.colour = lights.map(|lights| Colour(lights.map(|light| (255.0 * light).round() as u8)));
    }

    /// From the dictionary that the instruction `gs` names.
    pub(super) fn set_parameters(&mut self, parameters: &Dict<'_>) {
        if let Some(opacity) = parameters.get::<f64>("ca") {
            self.transparency = 1.0 - opacity;
        }
        if parameters.contains_key("BM") {
            self.is_blended = !matches!(text_at(parameters, "BM").as_str(), "Normal" | "Compatible");
        }
        if parameters.contains_key("SMask") {
            self.has_soft_mask = text_at(parameters, "SMask") != "None";
        }
    }

    pub(super) fn clip_to(&mut self, path: &[Vec<Point>]) {
        if is_rectangle(path) {
            self.clip = Some(self.clipped(bounds(path)));
        } else {
            self.is_masked = true;
        }
    }

    /// A figure is as transparent as the paint that it is drawn with, whatever it sets itself.
    pub(super) fn enter_figure(&mut self) {
        self.is_masked = !self.is_opaque();
    }

    pub(super) fn clipped(&self, area: Rect) -> Rect {
        self.clip.map_or(area, |clip| clip.intersect(area))
    }

    pub(super) fn reaches(&self, area: Rect) -> bool {
        self.clip.is_none_or(|clip| clip.overlaps(area))
    }

    pub(super) fn is_opaque(&self) -> bool {
        self.transparency <= 0.0 && !self.is_blended && !self.has_soft_mask && !self.is_masked
    }

    pub(super) fn is_clear(&self) -> bool {
        self.transparency >= 1.0
    }
}

pub(super) fn bounds(path: &[Vec<Point>]) -> Rect {
    let points = path.iter().flatten().map(|point| Rect::from_points(*point, *point));
    points.reduce(|all, point| all.union(point)).unwrap_or(Rect::ZERO)
}

/// Whether the path is one rectangle that stands upright.
pub(super) fn is_rectangle(path: &[Vec<Point>]) -> bool {
    let [points] = path else { return false };
    let mut edges = points.iter().zip(points.iter().cycle().skip(1));
    (4..=5).contains(&points.len())
        && edges.all(|(from, to)| (from.x - to.x).abs().min((from.y - to.y).abs()) < MAX_LEAN)
}

/// The outline of `area`, which ends where it starts.
pub(super) fn corners(area: Rect) -> [Point; 5] {
    let Rect { x0, y0, x1, y1 } = area;
    [(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)].map(Point::from)
}
