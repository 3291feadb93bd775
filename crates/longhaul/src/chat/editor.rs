//! The line editor, and the screen above it.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};
use reedline::{
    ColumnarMenu, EditCommand, Emacs, ExternalOutput, FileBackedHistory, History, HistoryItem, KeyCode, KeyModifiers,
    MenuBuilder, Prompt, PromptEditMode, PromptHistorySearch, Reedline, ReedlineEvent, ReedlineMenu, RepaintSignal,
    Signal, default_emacs_keybindings,
};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::completion::Completion;
use crate::commands::Place;
use crate::view;

const HISTORY_LINES: usize = 2000;
const MENU: &str = "completion";
const FRAME: Duration = Duration::from_millis(33);

pub(super) enum Typed {
    Line { text: String, at: Instant },
    Interrupt,
    Leave,
}

/// What is to be shown. Everything in it is already safe for a terminal.
#[derive(Clone, Default)]
pub(super) struct Screen {
    content: Arc<Mutex<Content>>,
    repaint: RepaintSignal,
}

#[derive(Default)]
struct Content {
    /// For the scrollback.
    lines: Vec<String>,
    /// Redrawn in place, just above the input.
    footer: String,
}

impl Screen {
    fn content(&self) -> MutexGuard<'_, Content> {
        self.content.lock()
    }

    pub(super) fn print(&self, text: &str) {
        // The editor counts rows, and takes a tab to have no width.
        self.content().lines.push(text.replace('\t', "    "));
    }

    pub(super) fn set_footer(&self, footer: String) {
        self.content().footer = footer;
        self.repaint.request_repaint();
    }
}

impl ExternalOutput for Screen {
    fn drain(&mut self) -> std::io::Result<Vec<String>> {
        Ok(std::mem::take(&mut self.content().lines))
    }
}

/// A screen without a footer stands for a line that has been sent.
impl Prompt for Screen {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        self.content().footer.clone().into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "› ".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("(search: {}) ", search.term).into()
    }
}

/// When the line that is being typed was begun. The editor shows its line to a highlighter whenever it draws.
#[derive(Clone, Default)]
struct Begun(Arc<Mutex<Option<Instant>>>);

impl Begun {
    fn time(&self) -> MutexGuard<'_, Option<Instant>> {
        self.0.lock()
    }
}

impl reedline::Highlighter for Begun {
    fn highlight(&self, line: &str, _: usize) -> reedline::StyledText {
        let mut time = self.time();
        *time = time.or_else(|| Some(Instant::now())).filter(|_| !line.is_empty());
        reedline::StyledText { buffer: vec![(Default::default(), line.to_owned())] }
    }
}

pub(super) struct Editor {
    screen: Screen,
    typed: UnboundedReceiver<Typed>,
}

impl Editor {
    pub(super) fn open(place: &Place) -> Self {
        let mut editor = configured(place);
        let screen = Screen { content: Arc::default(), repaint: editor.repaint_signal() };
        let (prompt, (sender, typed)) = (screen.clone(), unbounded_channel());
        let begun = Begun::default();
        let mut editor = editor.with_external_printer(screen.clone()).with_highlighter(Box::new(begun.clone()));
        let (mut stored, config) = (stored_history(place), place.config(&[]).ok());
        std::thread::spawn(move || {
            loop {
                let typed = match editor.read_line(&prompt) {
                    Ok(Signal::Success(text)) if text.split_whitespace().next() != Some("/quit") => {
                        Typed::Line { text, at: begun.time().take().unwrap_or_else(Instant::now) }
                    }
                    Ok(Signal::CtrlC(_) | Signal::HostCommand(_)) => Typed::Interrupt,
                    _ => break,
                };
                // Written apart from the editor's own history, so that a key that was typed stays off the disk.
                if let (Typed::Line { text, .. }, Some(stored), Some(config)) = (&typed, &mut stored, &config) {
                    let _ =
                        stored.save(HistoryItem::from_command_line(config.mask(text.clone()))).map(|_| stored.sync());
                }
                let _ = sender.send(typed);
            }
            // The terminal must be back to normal before the program goes on.
            drop(editor);
            sender.send(Typed::Leave).is_ok()
        });
        Self { screen, typed }
    }

    pub(super) fn screen(&self) -> Screen {
        self.screen.clone()
    }

    pub(super) async fn next(&mut self) -> Typed {
        self.typed.recv().await.unwrap_or(Typed::Leave)
    }

    /// Prints what came after the editor had closed.
    pub(super) fn close(mut self) -> Result<()> {
        self.screen.drain()?.iter().try_for_each(|line| view::print_line(line))
    }
}

fn stored_history(place: &Place) -> Option<FileBackedHistory> {
    FileBackedHistory::with_file(HISTORY_LINES, longhaul_engine::Runtime::chat_history(&place.home)).ok()
}

fn configured(place: &Place) -> Reedline {
    let mut keys = default_emacs_keybindings();
    keys.add_binding(
        KeyModifiers::NONE,
        KeyCode::Tab,
        ReedlineEvent::UntilFound(vec![ReedlineEvent::Menu(MENU.to_owned()), ReedlineEvent::MenuNext]),
    );
    keys.add_binding(KeyModifiers::ALT, KeyCode::Enter, ReedlineEvent::Edit(vec![EditCommand::InsertNewline]));
    // The editor's own Ctrl+C would leave the status line behind in the scrollback.
    let interrupt =
        vec![ReedlineEvent::Edit(vec![EditCommand::Clear]), ReedlineEvent::ExecuteHostCommand(String::new())];
    keys.add_binding(KeyModifiers::CONTROL, KeyCode::Char('c'), ReedlineEvent::Multiple(interrupt));
    let mut history = FileBackedHistory::default();
    let everything = reedline::SearchQuery::everything(reedline::SearchDirection::Forward, None);
    for earlier in stored_history(place).and_then(|stored| stored.search(everything).ok()).unwrap_or_default() {
        let _ = history.save(HistoryItem::from_command_line(earlier.command_line));
    }
    Reedline::create()
        .use_bracketed_paste(true)
        .with_ansi_colors(console::colors_enabled())
        .with_history(Box::new(history))
        .with_edit_mode(Box::new(Emacs::new(keys)))
        .with_completer(Box::new(Completion { workspace: place.workspace.clone() }))
        .with_menu(ReedlineMenu::EngineCompleter(Box::new(ColumnarMenu::default().with_name(MENU).with_marker("› "))))
        .with_quick_completions(true)
        .with_partial_completions(true)
        .with_transient_prompt(Box::new(Screen::default()))
        .with_poll_interval(FRAME)
}
