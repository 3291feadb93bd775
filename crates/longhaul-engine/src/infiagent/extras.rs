//! What a translated call can ask for that Longhaul's own tools lack. `tools/infiagent` carries these out.

// Tools that only libraries have.
pub(crate) const RELOAD: &str = "reload_run";
pub(crate) const MESSAGE: &str = "message_run";
pub(crate) const START: &str = "start_run";
pub(crate) const SHOW: &str = "show_run";
pub(crate) const LIST: &str = "list_workspaces";
pub(crate) const MAKE_FOLDER: &str = "make_folder";

// Arguments that Longhaul's tools lack.
/// A new file that gets the result.
pub(crate) const SAVE_AS: &str = "save_as";
/// A file that gets the result, and may exist already.
pub(crate) const SAVE_OVER: &str = "save_over";
/// A new file that gets the text of the document.
pub(crate) const SAVE_TEXT: &str = "save_text";
/// The arguments of several calls that are made as one.
pub(crate) const EACH: &str = "each";
/// The lines of the result get numbers.
pub(crate) const NUMBERED: &str = "numbered";
/// Markdown's images are removed from the result.
pub(crate) const WITHOUT_IMAGES: &str = "without_images";
/// What is asked about the images that are read.
pub(crate) const QUESTION: &str = "about_images";
