//! The web tools, against sites and services on loopback.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use longhaul_testkit::{Reply, Site, call, calls, page, redirect, say};
use serde_json::json;

use crate::many_agents::*;
use crate::support::*;

pub(crate) fn pixel() -> Vec<u8> {
    PIXEL.to_vec()
}

/// The setting that lets the tools reach `site`, although its address is local.
fn allowing(site: &Site) -> String {
    format!("web.allow_private={}", site.address)
}

fn fetch(url: String) -> Reply {
    call("fetch_page", json!({"url": url}))
}

#[test]
fn a_page_comes_as_clean_markdown_and_bulk_goes_to_a_file() {
    let article = format!(
        "<p>The river rose in spring, and the <a href='../towns'>towns</a> moved uphill. {}</p>",
        "It did so again. ".repeat(40)
    );
    let site = Site::new(move |visit| match visit.path.as_str() {
        "/old" => redirect("/news/river"),
        "/news/river" => page(
            "text/html",
            format!("<title>Floods</title><nav>MENU</nav><script>SCRIPT</script><article>{article}</article>"),
        ),
        "/gbk" => page("text/html; charset=GBK", b"<p>\xb1\xb1\xbe\xa9</p>".to_vec()),
        "/long" => page("text/plain", "A line of text.\n".repeat(20_000)),
        "/pixel" => page("image/png", pixel()),
        _ => Reply::json(404, &json!("No such page")),
    });
    let save = |tool: &str, path: &str, to: &str| call(tool, json!({"url": site.url(path), "path": to}));
    let replies = ["/old", "/gbk", "/long", "/missing"].map(|path| fetch(site.url(path)));
    let trial = Trial::in_order(replies.into_iter().chain([
        save("fetch_page", "/long", "a.md"),
        save("download", "/pixel", "图/a.png"),
        save("download", "/pixel", "a.md"),
    ]));
    trial.run(&[&allowing(&site)]);
    let result = |step: usize| trial.provider.result(step);
    assert_has(
        &result(0),
        &[&format!("Source: {}", site.url("/news/river")), "# Floods", &format!("[towns]({})", site.url("/towns"))],
    );
    assert!(!result(0).contains("MENU"));
    assert!(!result(0).contains("SCRIPT"));
    assert!(result(1).contains("北京"));
    assert!(result(2).len() < 13_000);
    assert!(result(2).contains("recall ref="));
    assert!(result(3).contains("404"));
    assert!(result(4).len() < 1000);
    assert!(trial.read("a.md").len() > 300_000);
    assert!(result(6).contains("exists already"));
    assert_eq!(std::fs::read(trial.path("图/a.png")).unwrap(), pixel());
}

#[test]
fn private_addresses_are_refused_after_redirects_too_and_size_and_time_are_limited() {
    let inner = Site::new(|_| page("text/plain", "INNER"));
    let direct = inner.url("/");
    let by_name = format!("http://localhost:{}/", inner.address.port());
    let target = direct.clone();
    let site = Site::new(move |visit| match visit.path.as_str() {
        "/inward" => redirect(&target),
        "/file" => redirect("file:///nothing"),
        "/loop" => redirect("/loop"),
        "/slow" => Reply::stream(vec![(Duration::from_millis(200), b"x".to_vec()); 100]),
        _ => page("text/plain", vec![b'x'; 5000]),
    });
    let urls = [direct, by_name, site.url("/inward"), site.url("/file"), site.url("/loop")];
    let trial = Trial::in_order(
        urls.map(fetch).into_iter().chain([call("download", json!({"url": site.url("/big"), "path": "big"}))]),
    );
    trial.run(&[&allowing(&site), "web.max_download_bytes=4000"]);
    let reasons = [
        "private or local",
        "private or local",
        "private or local",
        "not a plain http",
        "more than 10 times",
        "over 4000 bytes",
    ];
    for (step, reason) in reasons.iter().enumerate() {
        assert_has(&trial.provider.result(step), &[reason]);
    }
    assert!(inner.visits().is_empty());
    assert!(!trial.path("big").exists());

    // In a run of its own, since on a busy machine the other requests could miss this timeout too.
    let trial = Trial::in_order([fetch(site.url("/slow"))]);
    trial.run(&[&allowing(&site), "web.timeout=2s"]);
    assert_has(&trial.provider.result(0), &["not finished after 2s"]);
}

#[test]
fn the_web_needs_approval_even_in_auto_unless_its_host_is_allowed() {
    let site = Site::new(|_| page("text/plain", "TEXT"));
    let download = || call("download", json!({"url": site.url("/c"), "path": "c"}));
    let trial = Trial::in_order([fetch(site.url("/a")), fetch(site.url("/b")), download()]);
    trial.start(&["approve=ask", &allowing(&site)]).finish().ended("waiting").says("/a");
    assert!(site.visits().is_empty());
    trial.cli(&["answer", "always", "--json"]).ended("waiting").says("Download");
    assert_eq!(site.visits().len(), 2);

    let trial = Trial::in_order([fetch(site.url("/a")), download()]);
    trial.start(&["approve=auto", &allowing(&site)]).finish().ended("waiting");
    trial.resume(&["--approve", "read-only", "--set", "web.allow=127.0.0.1"]).ended("completed");
    assert!(trial.provider.result(0).contains("TEXT"));
    assert!(trial.provider.result(1).contains("read-only"));
}

#[test]
fn an_allowed_host_cannot_pass_a_request_on_to_one_that_needs_approval() {
    let other = Site::new(|_| page("text/plain", "OTHER"));
    let target = other.url("/");
    let site = Site::new(move |_| redirect(&target));
    let trial = Trial::in_order([fetch(site.url("/"))]);
    trial.run(&["approve=auto", "web.allow_private=127.0.0.1", &format!("web.allow={}", site.address)]);
    assert!(trial.provider.result(0).contains("needs its own approval"));
    assert!(other.visits().is_empty());
}

#[test]
fn each_search_engine_is_asked_and_read_in_its_own_format() {
    const HTML: &str = r#"<div class="result result--ad"><a class="result__a" href="https://ads.example/">Ad</a></div>
        <div class="result web-result"><h2><a class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.example%2F&amp;rut=1">Tea &amp; cake</a></h2>
        <a class="result__snippet">On <b>tea</b></a></div>"#;
    let site = Site::new(|visit| {
        let found = |snippet: &str| json!([{"title": "Tea &amp; cake", "url": "https://a.example/", snippet: "On <strong>tea</strong>"}]);
        match (visit.method.as_str(), visit.path.as_str()) {
            ("GET", "/html/?q=%E8%8C%B6+%26") => page("text/html", HTML),
            ("GET", "/search?q=%E8%8C%B6+%26&format=json") | ("POST", "/search") => {
                Reply::json(200, &json!({"results": found("content")}))
            }
            ("GET", "/res/v1/web/search?q=%E8%8C%B6+%26&count=8") => {
                Reply::json(200, &json!({"web": {"results": found("description")}}))
            }
            _ => page("text/html", "<div class='anomaly-modal'></div>"),
        }
    });
    for engine in ["duckduckgo", "searxng", "brave", "tavily"] {
        let trial = Trial::in_order(["茶 &", "other"].map(|query| call("web_search", json!({"query": query}))));
        trial.configure(
            &json!({"web": {"search": engine, "search_url": site.url(""), "api_key": "search-key-0123456789"}})
                .to_string(),
        );
        trial.run(&[]);
        assert_eq!(trial.provider.result(0), "1. Tea & cake\n   https://a.example/\n   On tea\n", "{engine}");
        if engine == "duckduckgo" {
            assert!(trial.provider.result(1).contains("for a robot"));
        }
        assert!(!trial.cli(&["config"]).out.contains("search-key"));
    }
    let visits = site.visits();
    assert_eq!(
        [&visits[4].headers["x-subscription-token"], &visits[6].headers["authorization"]],
        ["search-key-0123456789", "Bearer search-key-0123456789"]
    );
    assert_eq!(visits[6].body, r#"{"query":"茶 &","max_results":8}"#.as_bytes());
    assert!(!format!("{:?}", &visits[..4]).contains("search-key"));
}

#[test]
fn papers_come_with_bibtex_that_the_bibliography_takes() {
    const FEED: &str = r#"<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>http://arxiv.org/abs/0000.00001v2</id>
        <published>2021-03-04T00:00:00Z</published><title>Tea &amp; Cake:
          a $k_2$ Study</title><summary>ABSTRACT</summary><author><name>Sample Author</name></author></entry></feed>"#;
    let work = json!({"DOI": "10.0/a_b", "type": "journal-article", "title": ["On <i>Cake</i>"], "author": [{"given": "B", "family": "Sample"}],
        "issued": {"date-parts": [[1999, 1]]}, "container-title": ["Bread &amp; Butter"], "page": "1-9", "is-referenced-by-count": 7});
    let site = Site::new(move |visit| {
        if visit.path.starts_with("/works") {
            Reply::json(200, &json!({"message": {"items": [work]}}))
        } else {
            page("application/atom+xml", FEED)
        }
    });
    let trial = with_system("agents: {chief: {tools: [web, bibliography]}}", |_, step, request| match step {
        0 | 1 => call("search_papers", json!({"query": "tea, cake", "index": (["arxiv", "crossref"][step])})),
        2 => {
            let entries: Vec<&str> = request
                .results()
                .into_iter()
                .map(|result| result.lines().next().unwrap().trim_start_matches("1. "))
                .collect();
            call("bibliography", json!({"path": "r.bib", "action": "add", "entries": entries.join("\n")}))
        }
        _ => say(&request.results().concat()),
    });
    let result = trial
        .run(&[&format!("web.arxiv_url={}", site.url("")), &format!("web.crossref_url={}", site.url(""))])
        .result();
    assert_has(&result, &["https://arxiv.org/pdf/0000.00001v2", "ABSTRACT", "cited 7 times"]);
    assert_has(
        &trial.read("r.bib"),
        &[
            "@misc{author2021cake, title = {{Tea \\& Cake: a $k_2$ Study}}",
            "journal = {Bread \\& Butter}, pages = {1--9}, doi = {10.0/a_b}",
        ],
    );
    assert_eq!(site.visits()[0].path, "/api/query?search_query=all%3Atea+AND+all%3Acake&max_results=8");
}

/// A site that gives `replies` in order, and the times at which it was asked.
fn timed_site(replies: Vec<Reply>) -> (Site, Arc<Mutex<Vec<Instant>>>) {
    let times = Arc::<Mutex<Vec<Instant>>>::default();
    let shared = Arc::clone(&times);
    let replies = Mutex::new(replies.into_iter());
    let site = Site::new(move |_| {
        shared.lock().unwrap().push(Instant::now());
        replies.lock().unwrap().next().unwrap()
    });
    (site, times)
}

#[test]
fn agents_that_search_arxiv_at_once_take_turns_three_seconds_apart() {
    let feed = || page("application/atom+xml", "<feed/>");
    let (site, times) = timed_site(vec![feed(), feed()]);
    let system = "agents: {chief: {tools: [reader]}, reader: {description: Reads papers., tools: [web]}}";
    let trial = with_system(system, |agent, step, _| match (agent, step) {
        ("chief", 0) => calls(["tea", "cake"].map(|topic| ("reader", json!({"task": topic})))),
        ("reader", 0) => call("search_papers", json!({"query": "tea", "index": "arxiv"})),
        _ => say("done"),
    });
    trial.run(&[&format!("web.arxiv_url={}", site.url(""))]);
    let times = times.lock().unwrap();
    assert_eq!(times.len(), 2);
    assert!(times[1] - times[0] >= Duration::from_secs(3));
}

#[test]
fn a_search_that_came_too_soon_waits_as_it_is_told_unless_that_is_too_long() {
    let refusal = |header: &str, value: &str| Reply::json(429, &json!("Slow down")).with_header(header, value);
    let found = Reply::json(200, &json!({"web": {"results": [{"title": "Tea", "url": "https://a.example/"}]}}));
    let (site, times) = timed_site(vec![
        refusal("x-ratelimit-reset", "2, 1419704"),
        refusal("retry-after", "3"),
        found,
        refusal("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"),
    ]);
    let trial = Trial::in_order(["tea", "cake", "jam"].map(|query| call("web_search", json!({"query": query}))));
    trial.run(&["web.search=brave", "web.api_key=search-key-0123456789", &format!("web.search_url={}", site.url(""))]);

    assert_has(&trial.provider.result(0), &["1. Tea"]);
    for step in [1, 2] {
        assert_has(&trial.provider.result(step), &["takes no more searches for"]);
    }
    // The last search was never sent.
    let times = times.lock().unwrap();
    assert_eq!(times.len(), 4);
    assert!(times[1] - times[0] >= Duration::from_secs(2));
    assert!(times[2] - times[1] >= Duration::from_secs(3));
}

#[test]
fn crossref_gets_the_users_address_and_a_search_is_given_up_after_four_refusals() {
    let site = Site::new(|_| Reply::json(429, &json!("Slow down")).with_header("retry-after", "1"));
    let trial = Trial::in_order([call("search_papers", json!({"query": "tea", "index": "crossref"}))]);
    trial.run(&["web.crossref_email=me@example.org", &format!("web.crossref_url={}", site.url(""))]);
    assert_has(&trial.provider.result(0), &["429", "Slow down"]);
    let visits = site.visits();
    assert_eq!(visits.len(), 4);
    assert_has(&visits[0].path, &["&mailto=me%40example.org"]);
}

#[test]
fn images_are_drawn_and_sound_is_transcribed_by_the_configured_models() {
    let site = Site::new(|visit| match visit.path.as_str() {
        "/v1/images/generations" if visit.body.ends_with(b"\"1x1\"}") => {
            Reply::json(200, &json!({"data": [{"url": format!("http://{}/made", visit.headers["host"])}]}))
        }
        "/v1/images/generations" => Reply::json(
            200,
            &json!({"data": [{"b64_json": base64::Engine::encode(&base64::prelude::BASE64_STANDARD, PIXEL)}]}),
        ),
        "/made" => page("image/png", pixel()),
        _ => Reply::json(200, &json!({"text": "你好"})),
    });
    let draw = |arguments| call("generate_image", arguments);
    let trial = Trial::in_order([
        draw(json!({"prompt": "A dot", "path": "a.png"})),
        draw(json!({"prompt": "A dot", "path": "b.png", "size": "1x1"})),
        call("transcribe_audio", json!({"path": "talk.mp3"})),
    ]);
    trial.write("talk.mp3", "AUDIO-BYTES");
    let model = json!({"id": "media-1", "base_url": site.url("/v1"), "api_key": "media-key-0123456789"});
    trial.configure(&json!({"models": {"m": model}, "roles": {"draw": "m", "transcribe": "m"}}).to_string());
    assert_eq!(trial.run(&[&allowing(&site)]).last()["usage"]["requests"], 7);
    assert_eq!(
        (["a.png", "b.png"].map(|name| std::fs::read(trial.path(name)).unwrap()), trial.provider.result(2).as_str()),
        ([pixel(), pixel()], "你好")
    );
    let visits = site.visits();
    assert_eq!(visits[0].headers["x-longhaul-purpose"], "draw");
    assert!(!visits[2].headers.contains_key("authorization"));
    assert_has(&String::from_utf8_lossy(&visits[3].body), &["filename=\"talk.mp3\"", "AUDIO-BYTES", "media-1"]);
}

#[cfg(feature = "system-tests")]
mod installed {
    use super::*;

    #[test]
    fn a_real_browser_opens_reads_types_clicks_changes_tabs_and_keeps_to_the_address_rule() {
        let inner = Site::new(|_| page("text/plain", "INNER"));
        let form = format!(
            "<meta charset=utf-8><title>Order</title><h1 id=h></h1><img src={inner}><script>h.textContent = 'BY-' + 'SCRIPT'; fetch('{inner}')</script>
             <form action=/sent><label>Name <input name=who value=old></label><select name=size aria-label=Size><option>Small<option>Large</select>
             <button onclick=\"return confirm('Sure?')\">Send</button></form>",
            inner = inner.url("/")
        );
        let site = Site::new(move |visit| {
            page(
                "text/html; charset=utf-8",
                if visit.path == "/" { form.clone() } else { "<p>THANKS <a href=/ target=_blank>More</a>".to_owned() },
            )
        });
        let start = site.url("/");
        let refused = inner.url("/");
        let trial = with_system("agents: {chief: {tools: [browser]}}", move |_, step, request| {
            // The page lists each control after a bracket and its number.
            let number = |control: &str| -> Option<u64> {
                let before = last(request).split(control).next()?;
                before.rsplit('[').next()?.trim().parse().ok()
            };
            let arguments = match step {
                0 => json!({"action": "open", "url": start}),
                1 => json!({"action": "type", "number": number("textbox: Name"), "text": "小明"}),
                2 => json!({"action": "type", "number": number("combobox: Size"), "text": "Large"}),
                3 => json!({"action": "click", "number": number("button: Send")}),
                4 => json!({"action": "click", "number": number("link: More")}),
                5 => json!({"action": "screenshot"}),
                6 => json!({"action": "close_tab"}),
                7 => json!({"action": "back"}),
                8 => json!({"action": "new_tab", "url": refused}),
                9 => json!({"action": "switch_tab", "number": 1}),
                _ => return say("done"),
            };
            call("browser", arguments)
        });
        trial.run(&[&allowing(&site)]);
        let expected: [&[&str]; 10] = [
            &["== Order", "# BY-SCRIPT", "textbox: Name = old", "/ Small / Large", "private or local"],
            &["Name = 小明"],
            &["Size = Large"],
            &["/sent?who=%E5%B0%8F%E6%98%8E&size=Large", "A dialog was accepted: Sure?", "THANKS"],
            &["tab 2 of 2", "BY-SCRIPT"],
            &["visible part"],
            &["1 tab:", "current"],
            &["== Order"],
            &["private or local", "did not open"],
            &["tab 1 of 2"],
        ];
        for (step, pieces) in expected.iter().enumerate() {
            assert_has(&trial.provider.result(step), pieces);
        }
        assert!(inner.visits().is_empty());
        assert!(trial.provider.steps()[6].body.to_string().contains("data:image/jpeg;base64,/9j/"));
        for entry in std::fs::read_dir(trial.root.path()).unwrap().flatten() {
            assert!(!entry.file_name().to_string_lossy().starts_with("longhaul-browser"));
        }
    }
}
