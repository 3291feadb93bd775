//! The arguments of `browser`, and what a call needs to be allowed.

use std::time::Duration;

use longhaul_core::settings::Web;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::builtin::web::access;
use crate::{Access, Failure, Reach};

const MAX_SECONDS: f64 = 600.0;

/// Use a real browser, for pages that need scripts, clicks or forms. The page comes as text, in which links and
/// controls have numbers.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Call {
    pub(super) action: Action,
    /// To open.
    pub(super) url: Option<String>,
    /// The number of the control, or of the tab.
    pub(super) number: Option<u64>,
    /// CSS, instead of a control's number.
    pub(super) selector: Option<String>,
    /// Or a point, in a screenshot's pixels.
    pub(super) x: Option<f64>,
    pub(super) y: Option<f64>,
    /// How far to scroll or drag.
    #[serde(default)]
    pub(super) dx: f64,
    #[serde(default)]
    pub(super) dy: f64,
    /// To type, which replaces what is there or picks a list's option; or the script.
    #[serde(default)]
    pub(super) text: String,
    /// Press Enter after typing.
    #[serde(default)]
    pub(super) submit: bool,
    /// To wait or hover, or to wait for the selector.
    seconds: Option<f64>,
    /// To read: the first line.
    pub(super) offset: Option<usize>,

    // The rest is for translated calls, and not worth a place in the prompt.
    #[schemars(skip)]
    pub(super) button: Option<String>,
    #[schemars(skip)]
    pub(super) clicks: Option<u8>,
    /// Typing adds to what is there.
    #[serde(default)]
    #[schemars(skip)]
    pub(super) append: bool,
    /// The page's width and height, from now on.
    #[schemars(skip)]
    pub(super) size: Option<[u16; 2]>,
    /// The page comes with a screenshot.
    #[serde(default)]
    #[schemars(skip)]
    pub(super) picture: bool,
    /// The page comes with its source.
    #[serde(default)]
    #[schemars(skip)]
    pub(super) html: bool,
    /// Tabs go by this and a number from 0, which each keeps when others close.
    #[schemars(skip)]
    pub(super) tab_prefix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Open,
    Read,
    Click,
    Type,
    Hover,
    Drag,
    Scroll,
    Wait,
    Script,
    Back,
    Screenshot,
    NewTab,
    Tabs,
    SwitchTab,
    CloseTab,
    #[schemars(skip)]
    Start,
    Quit,
}

impl Call {
    /// Takes an empty address, and a 0 that can mean nothing else, as left out.
    pub(super) fn without_placeholders(mut self) -> Self {
        self.url.take_if(|url| url.trim().is_empty());
        self.seconds.take_if(|seconds| *seconds <= 0.0);
        if self.tab_prefix.is_none() {
            self.number.take_if(|number| *number == 0);
        }
        self
    }

    pub(super) fn selector(&self) -> Option<&str> {
        self.selector.as_deref().filter(|selector| !selector.trim().is_empty())
    }

    pub(super) fn duration(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.seconds?.min(MAX_SECONDS)).ok()
    }

    /// What it aims at, for a person. `page` is the text that the agent last saw.
    fn target(&self, page: &str) -> Result<String, Failure> {
        if let Some(selector) = self.selector() {
            return Ok(format!("the element {selector}"));
        }
        if let Some(number) = self.number {
            let control = page.find(&format!("[{number} ")).and_then(|at| page[at..].split_inclusive(']').next());
            return control.map(str::to_owned).ok_or_else(|| {
                Failure(format!("The page as you last saw it has no control {number}. Read it again."))
            });
        }
        let (x, y) = self.x.zip(self.y).ok_or_else(no_target)?;
        Ok(format!("the point {x}, {y}"))
    }

    /// The access that a call needs which may change something on `site`.
    pub(super) fn access_to_act(&self, web: &Web, site: &Url, page: &str) -> Result<Access, Failure> {
        let host = match site.host_str() {
            Some(host) if site.scheme().starts_with("http") => host,
            _ => return Err(Failure("This tab has no web page. Open one first.".to_owned())),
        };
        let what = match self.action {
            Action::Script => format!("Run this script:\n{}", self.text),
            Action::Drag => format!("Drag {} by {}, {}", self.target(page)?, self.dx, self.dy),
            Action::Type => {
                let then = if self.submit { ", and press Enter" } else { "" };
                format!("Type {:?} into {}{then}", self.text, self.target(page)?)
            }
            _ => format!("Click {}", self.target(page)?),
        };
        let preview =
            format!("{what}\non {site}\nThe page closes when the process ends, so only `always` helps after that.");
        if self.action != Action::Script {
            return Ok(access(web, site, Reach::Acts, preview));
        }
        // A script can send anything to any host, so it is not enough that this host is allowed.
        let is_allowed = web.allow.iter().any(|allowed| allowed == "*");
        Ok(Access::Outside { subject: format!("scripts on {host}"), preview, reach: Reach::Acts, is_allowed })
    }
}

pub(super) fn no_target() -> Failure {
    Failure("This action needs a `number` or a `selector`; all but `type` also take `x` and `y`.".to_owned())
}
