//! What the control word that opens a group of RTF makes of that group.

/// Where a group's text goes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Destination {
    #[default]
    Text,
    /// Its text is data, but a group within it may be shown.
    Data,
    Skipped,
    Fonts,
    Styles,
    Authors,
    Colours,
}

/// A group whose text is gathered apart, and used when the group ends.
#[derive(Clone, Copy)]
pub(super) enum Aside {
    /// It is shown in place, under this label.
    Note(&'static str),
    /// It is shown after the main text, under this label.
    Margin(&'static str),
    Comment,
    Commenter,
    Instruction,
    ListMark,
    /// The name of a shape's property, whose value follows.
    Property,
}

pub(super) enum Group {
    To(Destination),
    Apart(Aside),
    /// It is not read, and this notice stands in its place.
    Said(&'static str),
    Unchanged,
}

/// `None` for a word that opens no known group.
pub(super) fn group(word: &str) -> Option<Group> {
    Some(match word {
        "fonttbl" => Group::To(Destination::Fonts),
        "stylesheet" => Group::To(Destination::Styles),
        "revtbl" => Group::To(Destination::Authors),
        "sp" | "do" | "formfield" => Group::To(Destination::Data),
        "colortbl" => Group::To(Destination::Colours),
        "sn" => Group::Apart(Aside::Property),
        "info" | "listtable" | "listoverridetable" | "nonshppict" | "shprslt" | "nonesttables" | "xe" | "tc" | "pn"
        | "ftnsep" | "ftnsepc" | "aftnsep" | "aftnsepc" => Group::To(Destination::Skipped),
        "footnote" => Group::Apart(Aside::Note("note")),
        "shptxt" | "dptxbxtext" => Group::Apart(Aside::Note("text box")),
        "header" | "headerl" | "headerr" | "headerf" => Group::Apart(Aside::Margin("header")),
        "footer" | "footerl" | "footerr" | "footerf" => Group::Apart(Aside::Margin("footer")),
        "annotation" => Group::Apart(Aside::Comment),
        "atnauthor" => Group::Apart(Aside::Commenter),
        "fldinst" => Group::Apart(Aside::Instruction),
        "listtext" | "pntext" => Group::Apart(Aside::ListMark),
        "pict" | "NeXTGraphic" => Group::Said("[picture]"),
        "objdata" => Group::Said("[embedded object, not read]"),
        "mmath" => Group::Said("[equation, not read]"),
        "nesttableprops" => Group::Said("¦\n"),
        "shppict" | "shpinst" => Group::Unchanged,
        _ => return None,
    })
}

/// The text that a control word stands for.
pub(super) fn sign(word: &str) -> Option<&'static str> {
    Some(match word {
        "tab" => "\t",
        "line" => "\n",
        "~" | "emspace" | "enspace" | "qmspace" => " ",
        "_" => "-",
        "emdash" => "—",
        "endash" => "–",
        "bullet" => "•",
        "lquote" => "‘",
        "rquote" => "’",
        "ldblquote" => "“",
        "rdblquote" => "”",
        "nestcell" => " ¦ ",
        "chpgn" => "[page number]",
        "chdate" | "chdpl" | "chdpa" => "[current date]",
        _ => return None,
    })
}
