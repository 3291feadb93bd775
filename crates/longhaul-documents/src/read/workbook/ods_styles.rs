//! Reads the styles of an ODS file, which stand both in a part of their own and ahead of the sheets.

use std::collections::{HashMap, HashSet};

use super::colours::Look;
use super::stream::{Tag, Visitor};
use crate::read::colour::Colour;

#[derive(Default)]
pub(super) struct OdsStyles {
    /// The style that is being defined.
    current: Option<String>,
    looks: HashMap<String, Look>,
    /// A conditional format calls a style by the name that users see.
    names_by_display_name: HashMap<String, String>,
    pub(super) hiding: HashSet<String>,
}

impl OdsStyles {
    pub(super) fn look(&self, name: &str) -> Look {
        let found = self.looks.get(name).or_else(|| self.looks.get(self.names_by_display_name.get(name)?));
        found.copied().unwrap_or_default()
    }
}

impl Visitor for OdsStyles {
    fn open(&mut self, name: &str, tag: &Tag<'_>) -> Result<(), String> {
        if name == "style" {
            let own_name = tag.text("name");
            let inherited = self.look(&tag.text("parent-style-name"));
            self.looks.insert(own_name.clone(), inherited);
            if let Some(shown) = tag.get("display-name") {
                self.names_by_display_name.insert(shown.into_owned(), own_name.clone());
            }
            self.current = Some(own_name);
        }
        let Some(current) = &self.current else { return Ok(()) };
        let look = self.looks.entry(current.clone()).or_default();
        match name {
            "table-properties" if tag.is("display", "false") => {
                self.hiding.insert(current.clone());
            }
            "table-cell-properties" => {
                if let Some(fill) = tag.get("background-color") {
                    look.fill = Colour::parse(&fill);
                }
            }
            "text-properties" => {
                if let Some(line) = tag.get("text-line-through-style") {
                    look.is_struck = line != "none";
                }
                look.text = Colour::parse(&tag.text("color")).or(look.text);
            }
            _ => {}
        }
        Ok(())
    }

    fn text(&mut self, _: &str) {}

    fn close(&mut self, name: &str) -> Result<(), String> {
        if name == "style" {
            self.current = None;
        }
        Ok(())
    }
}
