//! The colours that Excel's formats name by a number: those of the palette, and those of the theme.

use std::collections::HashMap;

use crate::package::{Package, Relationship};
use crate::read::colour::Colour;
use crate::xml::{self, Element};

/// The number of the palette's first colour. The numbers below it repeat its start.
pub(super) const FIRST_INDEX: u32 = 8;
/// The palette of a file that has none of its own.
const STANDARD: [u32; 56] = [
    0x000000, 0xFFFFFF, 0xFF0000, 0x00FF00, 0x0000FF, 0xFFFF00, 0xFF00FF, 0x00FFFF, 0x800000, 0x008000, 0x000080,
    0x808000, 0x800080, 0x008080, 0xC0C0C0, 0x808080, 0x9999FF, 0x993366, 0xFFFFCC, 0xCCFFFF, 0x660066, 0xFF8080,
    0x0066CC, 0xCCCCFF, 0x000080, 0xFF00FF, 0xFFFF00, 0x00FFFF, 0x800080, 0x800000, 0x008080, 0x0000FF, 0x00CCFF,
    0xCCFFFF, 0xCCFFCC, 0xFFFF99, 0x99CCFF, 0xFF99CC, 0xCC99FF, 0xFFCC99, 0x3366FF, 0x33CCCC, 0x99CC00, 0xFFCC00,
    0xFF9900, 0xFF6600, 0x666699, 0x969696, 0x003366, 0x339966, 0x003300, 0x333300, 0x993300, 0x993366, 0x333399,
    0x333333,
];
/// In the order of their numbers, which is not the one that a theme stores them in.
const THEME_COLOURS: [&str; 12] =
    ["lt1", "dk1", "lt2", "dk2", "accent1", "accent2", "accent3", "accent4", "accent5", "accent6", "hlink", "folHlink"];

/// A colour as a style names it.
#[derive(Clone, Copy, Default)]
pub(super) enum Paint {
    #[default]
    Automatic,
    Own(Colour),
    Indexed(u32),
    Theme {
        number: u32,
        tint: f64,
    },
}

#[derive(Default)]
pub(super) struct Palette {
    /// Where the file differs from the standard.
    pub(super) indexed: HashMap<u32, Colour>,
    theme: Vec<Option<Colour>>,
}

impl Palette {
    /// With the theme that the workbook's `links` lead to.
    pub(super) fn with_theme(package: &Package<'_>, links: &[Relationship]) -> Self {
        let mut palette = Self::default();
        let link = links.iter().find(|link| link.kind == "theme");
        let source = link.and_then(|link| package.text(&link.target).ok()).unwrap_or_default();
        let Ok(tree) = xml::parse(&source) else { return palette };
        let Some(scheme) = tree.descendants().find(|node| node.local_name() == "clrScheme") else { return palette };
        for name in THEME_COLOURS {
            let definition = scheme.child(name).and_then(|slot| slot.first_element_child());
            let digits = definition.and_then(|node| node.get("lastClr").or(node.get("val")));
            palette.theme.push(digits.and_then(Colour::parse));
        }
        palette
    }

    pub(super) fn colour(&self, paint: Paint) -> Option<Colour> {
        match paint {
            Paint::Automatic => None,
            Paint::Own(colour) => Some(colour),
            Paint::Indexed(index) => {
                let place = index.checked_sub(FIRST_INDEX).unwrap_or(index);
                let standard = Colour::of(*STANDARD.get(place as usize)?);
                Some(self.indexed.get(&index).copied().unwrap_or(standard))
            }
            Paint::Theme { number, tint } => Some(self.theme.get(number as usize).copied().flatten()?.tinted(tint)),
        }
    }
}
