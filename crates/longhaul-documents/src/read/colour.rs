//! Gives colours the names that people call them by, as in "the yellow rows".

/// Channels that differ by less than this make a grey.
const MIN_CHROMA: u8 = 16;
/// Where each hue ends, in degrees, and the names of its dark, plain and light shades.
const HUES: [(f64, [&str; 3]); 8] = [
    (15.0, REDS),
    (42.0, ["brown", "orange", "light orange"]),
    (70.0, ["olive", "yellow", "light yellow"]),
    (170.0, ["dark green", "green", "light green"]),
    (190.0, ["teal", "turquoise", "light turquoise"]),
    (255.0, ["dark blue", "blue", "light blue"]),
    (295.0, ["purple", "purple", "light purple"]),
    (345.0, ["purple", "pink", "pink"]),
];
const REDS: [&str; 3] = ["dark red", "red", "light red"];

/// Red, green and blue.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Colour(pub(crate) [u8; 3]);

impl Colour {
    pub(crate) const BLACK: Self = Self([0; 3]);
    pub(crate) const WHITE: Self = Self([255; 3]);

    /// From a number such as `0xFF8800`.
    pub(crate) fn of(number: u32) -> Self {
        let [_, red, green, blue] = number.to_be_bytes();
        Self([red, green, blue])
    }

    /// From `FF8800` or `#ff8800`, or from `FFFF8800`, which starts with an opacity that Excel ignores.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let digits = text.trim().trim_start_matches('#');
        if digits.len() != 6 && digits.len() != 8 {
            return None;
        }
        u32::from_str_radix(digits, 16).ok().map(Self::of)
    }

    /// A `tint` of 1 makes it white, and one of -1 black.
    pub(crate) fn tinted(self, tint: f64) -> Self {
        let end = if tint > 0.0 { 255.0 } else { 0.0 };
        Self(self.0.map(|channel| (f64::from(channel) + (end - f64::from(channel)) * tint.abs()).round() as u8))
    }

    pub(crate) fn name(self) -> &'static str {
        let [red, green, blue] = self.0;
        let most = red.max(green).max(blue);
        let least = red.min(green).min(blue);
        let lightness = most.midpoint(least);
        if most - least < MIN_CHROMA {
            return match lightness {
                0..=47 => "black",
                48..=111 => "dark grey",
                112..=199 => "grey",
                200..=249 => "light grey",
                250..=255 => "white",
            };
        }

        let turn = |one: u8, other: u8| 60.0 * (f64::from(one) - f64::from(other)) / f64::from(most - least);
        let hue = if most == red {
            turn(green, blue).rem_euclid(360.0)
        } else if most == green {
            120.0 + turn(blue, red)
        } else {
            240.0 + turn(red, green)
        };
        let names = HUES.iter().find(|(end, _)| hue < *end).map_or(REDS, |(_, names)| *names);
        match lightness {
            0..=87 => names[0],
            // Office's own orange has the hue of its pale yellows.
            88..=150 if (42.0..47.0).contains(&hue) => "orange",
            88..=190 => names[1],
            191..=255 => names[2],
        }
    }

    /// Its name behind text, where white is the same as none.
    pub(crate) fn as_background(self) -> Option<&'static str> {
        match self.name() {
            "white" => None,
            name => Some(name),
        }
    }

    /// Its name if it is one of a traffic light's. In a text, other backgrounds are mostly decoration.
    pub(crate) fn as_signal(self) -> Option<&'static str> {
        let name = self.name();
        let is_signal = ["red", "orange", "yellow", "green"].iter().any(|hue| name.ends_with(*hue));
        if is_signal { Some(name) } else { None }
    }

    pub(crate) fn is_red(self) -> bool {
        matches!(self.name(), "red" | "dark red")
    }
}
