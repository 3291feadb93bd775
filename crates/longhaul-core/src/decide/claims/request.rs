//! What a request asks of the files, as far as its words show.

use super::wording::{MAX_TOKENS_READ, mentions_file, pattern, says};
use crate::event::Tie;
use crate::state::{AgentRef, WorkDone};
use crate::{reply, text};

/// What the agent was last asked to do. A topology's step has none: the user's words are for the whole team.
pub(crate) struct WorkRequest<'a> {
    pub(super) text: &'a str,
    /// The list of what was in the folder when the agent began, with commas between the paths.
    files: &'a str,
}

impl<'a> WorkRequest<'a> {
    pub(crate) fn of(agent: AgentRef<'a>) -> Self {
        let text = match agent.assignment() {
            None => agent.state.window.said.last().map_or("", |words| reply::unstamped(&words.text)),
            Some(assignment) if matches!(assignment.tie, Tie::Call | Tie::Fork | Tie::Item) => &assignment.task,
            Some(_) => "",
        };
        let files = agent.state.files_at_start.as_deref().unwrap_or_default();
        Self { text: text::head(text, MAX_TOKENS_READ), files }
    }

    pub(crate) fn names_existing_file(&self) -> bool {
        self.named_files().next().is_some()
    }

    /// The files that were in the folder, and that it names by their paths or by their names alone.
    pub(super) fn named_files(&self) -> impl Iterator<Item = &'a str> {
        let request = self.text.to_lowercase();
        file_names(self.files).filter(move |path| {
            let path = path.to_lowercase();
            let name = path.rsplit('/').next().unwrap_or(&path);
            has_file_name(&request, &path) || has_file_name(&request, name)
        })
    }

    pub(crate) fn names_existing_path(&self) -> bool {
        let request = self.text.to_lowercase();
        let mut folders = self.files.split(", ").filter_map(top_folder);
        self.names_existing_file() || folders.any(|folder| request.contains(&folder.to_lowercase()))
    }

    pub(crate) fn asks_for_file_change(&self) -> bool {
        let mut sentences =
            self.text.split_inclusive(['?', '？', '。', '\n']).flat_map(|part| part.split_inclusive(". "));
        let asks_for_change =
            sentences.any(|sentence| says(sentence.trim(), "asks_for_change") && !says(sentence, "asks_for_words"));
        if !asks_for_change || says(self.text, "forbids_change") {
            return false;
        }
        // With code in the request, the changed code may be wanted in the answer.
        self.names_existing_path() || (mentions_file(self.text) && !self.text.contains("```"))
    }

    /// The new files that it asks to have made. One that is there already may only be the input.
    pub(super) fn destinations(&self) -> impl Iterator<Item = &'a str> {
        let names = pattern("file_name").find_iter(self.text);
        let destinations = names.filter(|name| says(&self.text[..name.start()], "destination"));
        destinations
            .map(|name| name.as_str())
            .filter(|name| !file_names(self.files).any(|path| path.eq_ignore_ascii_case(name)))
    }

    /// Whether it asks for something to be added, and for nothing to go.
    pub(crate) fn only_adds(&self) -> bool {
        says(self.text, "asks_to_add") && !says(self.text, "asks_to_alter")
    }

    /// Whether a command that has run may be the very change that it asks for, in a place that nothing watches.
    pub(super) fn is_met_by_command(&self, work_done: WorkDone) -> bool {
        work_done.ran_writing_command && says(self.text, "asks_for_command") && !self.names_existing_file()
    }
}

/// The files in the overview of a folder, without its folders and its count of what it left out.
pub(super) fn file_names(overview: &str) -> impl Iterator<Item = &str> {
    overview.split(", ").filter(|path| !path.is_empty() && !path.ends_with(['/', ')']) && !path.ends_with(" more"))
}

/// The first folder of `path`, with its slash.
fn top_folder(path: &str) -> Option<&str> {
    let slash = path.find('/')?;
    Some(&path[..=slash])
}

/// Whether `text` has `name`, and not just as part of a longer one. A name with no dot or slash could be any word.
fn has_file_name(text: &str, name: &str) -> bool {
    if !name.contains(['.', '/']) {
        return false;
    }
    text.match_indices(name).any(|(start, _)| {
        let before = &text[..start];
        let after = &text[start + name.len()..];
        !before.ends_with(is_part_of_name) && !after.starts_with(is_part_of_name)
    })
}

fn is_part_of_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-".contains(letter)
}
