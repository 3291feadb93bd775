//! What a request asks of the files, as far as its words show.

use super::wording::{TOKENS_READ, mentions_file, says, wording};
use crate::event::Tie;
use crate::state::{AgentRef, Deeds};
use crate::{reply, text};

/// What the agent was last asked to do. A topology's step has none: the user's words are for the whole team.
pub(crate) struct Request<'a> {
    pub(super) text: &'a str,
    /// The overview of what was in the folder.
    files: &'a str,
}

impl<'a> Request<'a> {
    pub(crate) fn of(agent: AgentRef<'a>) -> Self {
        let text = match agent.assignment() {
            None => agent.state.window.said.last().map_or("", |words| reply::unstamped(&words.text)),
            Some(assignment) if matches!(assignment.tie, Tie::Call | Tie::Fork | Tie::Item) => &assignment.task,
            Some(_) => "",
        };
        Self { text: text::head(text, TOKENS_READ), files: agent.state.files_at_start.as_deref().unwrap_or_default() }
    }

    pub(crate) fn names_existing_file(&self) -> bool {
        self.named_files().next().is_some()
    }

    /// The files that were in the folder, and that it names by their paths or by their names alone.
    pub(super) fn named_files(&self) -> impl Iterator<Item = &'a str> {
        let request = self.text.to_lowercase();
        let is_part_of_name = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
        let is_named = move |name: &str| {
            let stands_alone = |(at, _): (usize, &str)| {
                !request[..at].ends_with(is_part_of_name) && !request[at + name.len()..].starts_with(is_part_of_name)
            };
            name.contains(['.', '/']) && request.match_indices(name).any(stands_alone)
        };
        file_names(self.files).filter(move |path| {
            let path = path.to_lowercase();
            is_named(&path) || is_named(path.rsplit('/').next().unwrap_or(&path))
        })
    }

    pub(crate) fn names_existing_path(&self) -> bool {
        let request = self.text.to_lowercase();
        let mut folders = self.files.split(", ").filter_map(|path| Some(&path[..=path.find('/')?]));
        self.names_existing_file() || folders.any(|folder| request.contains(&folder.to_lowercase()))
    }

    pub(crate) fn asks_for_file_change(&self) -> bool {
        let mut sentences =
            self.text.split_inclusive(['?', '？', '。', '\n']).flat_map(|part| part.split_inclusive(". "));
        let asks =
            sentences.any(|sentence| says(sentence.trim(), "asks_for_change") && !says(sentence, "asks_for_words"));
        if !asks || says(self.text, "forbids_change") {
            return false;
        }
        // With code in the request, the changed code may be wanted in the answer.
        self.names_existing_path() || (mentions_file(self.text) && !self.text.contains("```"))
    }

    /// The new files that it asks to have made. One that is there already may only be the input.
    pub(super) fn destinations(&self) -> impl Iterator<Item = &'a str> {
        let names = wording("file_name").find_iter(self.text);
        let names = names.filter(|name| says(&self.text[..name.start()], "destination")).map(|name| name.as_str());
        names.filter(|name| !file_names(self.files).any(|path| path.eq_ignore_ascii_case(name)))
    }

    /// Whether it asks for something to be added, and for nothing to go.
    pub(crate) fn only_adds(&self) -> bool {
        says(self.text, "asks_to_add") && !says(self.text, "asks_to_alter")
    }

    /// Whether a command that has run may be the very change that it asks for, in a place that nothing watches.
    pub(super) fn is_met_by_command(&self, deeds: Deeds) -> bool {
        deeds.ran_writing_command && says(self.text, "asks_for_command") && !self.names_existing_file()
    }
}

/// The files in the overview of a folder, without its folders and its count of what it left out.
pub(super) fn file_names(overview: &str) -> impl Iterator<Item = &str> {
    overview.split(", ").filter(|path| !path.is_empty() && !path.ends_with(['/', ')']) && !path.ends_with(" more"))
}
