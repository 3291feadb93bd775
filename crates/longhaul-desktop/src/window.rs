//! The window, and the few things that the console may ask of it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::json;
use tao::dpi::LogicalSize;
use tao::event::{Event, WindowEvent};
use tao::event_loop::{ControlFlow, EventLoopBuilder};
use tao::platform::run_return::EventLoopExtRunReturn;
use tao::window::{UserAttentionType, Window, WindowBuilder};
use wry::{NewWindowResponse, WebContext, WebView, WebViewBuilder};

use crate::backend::Backend;

const CHECK_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Message {
    Ready,
    PickFolder,
    #[serde(skip)]
    FolderPicked(Option<PathBuf>),
    Notify {
        title: String,
        body: String,
    },
}

pub(crate) fn has_display() -> bool {
    !cfg!(target_os = "linux")
        || ["DISPLAY", "WAYLAND_DISPLAY"]
            .iter()
            .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

/// Returns when the window is closed; or for a check, which hides it, when the console is ready.
pub(crate) fn open(backend: &Backend, home: &Path, is_check: bool) -> Result<()> {
    if !has_display() {
        bail!("There is no display to open a window on. `longhaul serve` needs none.");
    }
    let mut events = EventLoopBuilder::<Message>::with_user_event().build();
    let window = WindowBuilder::new()
        .with_title("Longhaul")
        .with_inner_size(LogicalSize::new(1280, 820))
        .with_min_inner_size(LogicalSize::new(400, 480))
        .with_visible(!is_check)
        .build(&events)?;
    let mut context = WebContext::new(Some(home.join("window")));
    let [for_messages, for_links, for_windows] = [(); 3].map(|()| backend.url.clone());
    let [messages, downloads, picks] = [(); 3].map(|()| events.create_proxy());
    let builder = WebViewBuilder::new_with_web_context(&mut context)
        .with_url(&backend.owner_link)
        .with_initialization_script(include_str!("bridge.js"))
        .with_ipc_handler(move |request| {
            let message = serde_json::from_str(request.body())
                .ok()
                .filter(|_| request.uri().to_string().starts_with(&for_messages));
            let _ = message.map(|message| messages.send_event(message));
        })
        .with_navigation_handler(move |address| stays(&address, &for_links))
        .with_new_window_req_handler(move |address, _| {
            // It opens a link to the web in the browser, which is not logged in to the server's own pages.
            stays(&address, &for_windows);
            NewWindowResponse::Deny
        })
        .with_download_started_handler(|_, _| true)
        .with_download_completed_handler(move |_, file, is_whole| {
            let body = file.map(|file| file.display().to_string()).unwrap_or_default();
            let title = if is_whole { "Saved" } else { "The download failed" }.to_owned();
            let _ = downloads.send_event(Message::Notify { title, body });
        });
    let (page, deadline) = (attach(builder, &window)?, Instant::now() + CHECK_PATIENCE);

    let mut is_ready = false;
    events.run_return(|event, _, flow| {
        *flow = if is_check { ControlFlow::WaitUntil(deadline) } else { ControlFlow::Wait };
        match event {
            Event::WindowEvent { event: WindowEvent::CloseRequested, .. } => *flow = ControlFlow::Exit,
            Event::UserEvent(Message::Ready) => is_ready = true,
            Event::UserEvent(Message::Notify { title, body }) => notify(&window, title, &body),
            Event::UserEvent(Message::PickFolder) => {
                // On Linux the dialog needs this loop to turn, so waiting for it here would never end.
                let (dialog, picks) = (rfd::FileDialog::new().set_parent(&window), picks.clone());
                std::thread::spawn(move || drop(picks.send_event(Message::FolderPicked(dialog.pick_folder()))));
            }
            Event::UserEvent(Message::FolderPicked(folder)) => {
                let path = json!(folder.as_deref().and_then(Path::to_str));
                let _ = page.evaluate_script(&format!("window.longhaulDesktop.folderPicked({path})"));
            }
            _ => {}
        }
        if is_check && (is_ready || Instant::now() >= deadline) {
            *flow = ControlFlow::Exit;
        }
    });
    if is_check && !is_ready {
        bail!("The console did not load within {} seconds.", CHECK_PATIENCE.as_secs());
    }
    Ok(())
}

/// Whether `address` may load in the window. A link to the web opens in the user's browser instead.
fn stays(address: &str, own: &str) -> bool {
    if address.starts_with(own) {
        return true;
    } else if ["http://", "https://", "mailto:"].iter().any(|scheme| address.starts_with(scheme)) {
        let _ = open::that_detached(address);
    }
    // WebKitGTK's viewer for PDF is a page of its own.
    ["about:", "webkit-pdfjs-viewer:"].iter().any(|scheme| address.starts_with(scheme))
}

fn notify(window: &Window, title: String, body: &str) {
    window.request_user_attention(Some(UserAttentionType::Informational));
    // Linux's notifications take markup.
    let body =
        if cfg!(target_os = "linux") { body.replace('&', "&amp;").replace('<', "&lt;") } else { body.to_owned() };
    // Where no service shows them, the call takes a while to fail.
    std::thread::spawn(move || {
        notify_rust::Notification::new().appname("Longhaul").summary(&title).body(&body).show().map(drop)
    });
}

#[cfg(target_os = "linux")]
fn attach(builder: WebViewBuilder<'_>, window: &Window) -> Result<WebView> {
    use anyhow::Context;
    use tao::platform::unix::WindowExtUnix;
    use wry::WebViewBuilderExtUnix;
    Ok(builder.build_gtk(window.default_vbox().context("The window has no room for a page.")?)?)
}

#[cfg(not(target_os = "linux"))]
fn attach(builder: WebViewBuilder<'_>, window: &Window) -> Result<WebView> {
    Ok(builder.build(window)?)
}
