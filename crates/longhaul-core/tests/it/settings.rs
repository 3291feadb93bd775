//! Settings: how their layers choose a model and its key, and the rules about secrets, members and what is stored.

use std::collections::BTreeMap;

use longhaul_core::event::Setup;
use longhaul_core::secrets::{Secrets, has_password};
use longhaul_core::settings::{
    Catalogue, GiveUp, Layers, Profile, Secret, Settings, Source, Temperament, flag_sets_a_key,
};
use longhaul_core::system::System;
use longhaul_core::usage::Usage;
use serde_json::json;

const SECRET: &str = "sk-0123456789abcdef";

/// The acting model. `variables` and `flags` are `KEY=VALUE` pairs with spaces between them.
fn layered(catalogue: &Catalogue, yaml: &str, variables: &str, flags: &str) -> Result<Profile, String> {
    let pairs = variables.split_whitespace().filter_map(|pair| pair.split_once('='));
    let variables: BTreeMap<String, String> = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    let flags: Vec<String> = flags.split_whitespace().map(String::from).collect();

    let mut layers = Layers::new(catalogue);
    layers.add_yaml("config.yaml", yaml).map_err(|error| error.to_string())?;
    layers.add_variables("the environment", &variables).map_err(|error| error.to_string())?;
    layers.add_flags(&flags).map_err(|error| error.to_string())?;
    let settings = layers.settings()?;
    catalogue.resolve(&settings, &variables, settings.roles.act.as_deref().unwrap_or("default"))
}

fn from_yaml(yaml: &str) -> Layers {
    let mut layers = Layers::default();
    layers.add_yaml("config.yaml", yaml).unwrap();
    layers
}

fn from_flag(flag: &str) -> Settings {
    let mut layers = Layers::default();
    layers.add_flags(&[flag.to_owned()]).unwrap();
    layers.settings().unwrap()
}

/// The id, host and key that a request would go out with. Nothing is sent.
fn route(yaml: &str, variables: &str, flags: &str) -> String {
    match layered(&Catalogue::built_in(), yaml, variables, flags) {
        Ok(Profile { id, source: Source::Server(address), settings, .. }) => {
            let key = settings.api_key.as_ref().map_or("no key", Secret::expose);
            format!("{id} at {} with {key}", address.to_string().split('/').nth(2).unwrap())
        }
        Ok(other) => other.name,
        Err(problem) => problem,
    }
}

#[test]
fn a_key_goes_only_to_the_server_that_it_is_for() {
    const OWN: &str = "model: {id: small, base_url: 'http://own.test/v1', api_key: OWN}\ntiers: {strong: big}";
    const KEYLESS: &str = "model: {id: q, base_url: 'http://own.test/v1'}";
    const DEEPSEEK: &str = "model: {id: 'deepseek:chat', api_key: DS}";
    const USUAL: &str = "OPENAI_BASE_URL=http://gw.test/v1 OPENAI_API_KEY=GW OPENAI_MODEL=m";
    let cases = [
        ("", USUAL, "", "m at gw.test with GW"),
        ("", "ANTHROPIC_API_KEY=A", "", "at api.anthropic.com with A"),
        (
            "",
            "OPENAI_BASE_URL=http://gw.test/v1/chat/completions OPENAI_MODEL=qwen:7b",
            "",
            "qwen:7b at gw.test with no key",
        ),
        (
            "",
            "OPENAI_BASE_URL=https://api.deepseek.com OPENAI_API_KEY=K OPENAI_MODEL=x",
            "",
            "x at api.deepseek.com with K",
        ),
        ("", USUAL, "model.id=ollama:qwen3:8b", "qwen3:8b at 127.0.0.1:11434 with no key"),
        (OWN, USUAL, "", "m at gw.test with GW"),
        (OWN, "OPENAI_API_KEY=O", "", "small at own.test with OWN"),
        (OWN, "OPENAI_BASE_URL=http://gw.test/v1", "", "small at gw.test with no key"),
        (OWN, "OPENAI_API_KEY=O", "model.id=openai:gpt-6.2-sol", "gpt-6.2-sol at api.openai.com with O"),
        (OWN, "OPENAI_API_KEY=O", "model.id=openai:qwen:7b", "qwen:7b at own.test with OWN"),
        (KEYLESS, "OPENAI_API_KEY=O", "model.id=openai:gpt-6.2-sol", "gpt-6.2-sol at own.test with O"),
        (KEYLESS, "", "providers.openai.api_key=O", "q at own.test with no key"),
        (KEYLESS, "", "providers.openai.api_key=O model.id=openai:next", "next at api.openai.com with O"),
        (OWN, "", "model.id=other", "other at own.test with OWN"),
        (OWN, "", "model.id=strong", "big at own.test with OWN"),
        (OWN, "", "model.id=fast", "small at own.test with OWN"),
        (OWN, "ANTHROPIC_API_KEY=A", "model.id=anthropic:x", "x at api.anthropic.com with A"),
        (DEEPSEEK, "OPENAI_BASE_URL=http://gw.test/v1 OPENAI_API_KEY=GW", "", "chat at api.deepseek.com with DS"),
        (DEEPSEEK, "", "model.id=deepseek-flash", "deepseek-flash at api.deepseek.com with DS"),
        (DEEPSEEK, "", "model.id=claude-opus-5-5", "Set ANTHROPIC_API_KEY"),
        (DEEPSEEK, "", "model.id=misspelt", "Set OPENAI_API_KEY"),
        (
            "models: {lan: {id: q, base_url: 'http://lan.test/v1'}}",
            "OPENAI_API_KEY=O",
            "model.id=lan",
            "q at lan.test with no key",
        ),
        ("model: {id: q, base_url: 'http://own.test/v1'}", "OPENAI_API_KEY=O", "", "q at own.test with O"),
        ("model: {id: q, base_url: 'https://api.deepseek.com'}", "OPENAI_API_KEY=O DEEPSEEK_API_KEY=DS", "", "with DS"),
        (
            "providers: {corp: {base_url: 'http://corp.test/v1', key_env: CORP}}",
            "CORP=C",
            "model.id=corp:x",
            "x at corp.test with C",
        ),
        ("", "ZAI_API_KEY=Z", "model.id=glm-5.4", "glm-5.4 at api.z.ai with Z"),
        ("", "ZAI_API_KEY=Z", "model.id=glm-99", "glm-99 at api.z.ai with Z"),
        ("", "ZAI_API_KEY=Z ZHIPUAI_API_KEY=M", "model.id=glm-5.4", "at open.bigmodel.cn with M"),
        ("model: {id: glm-5.4, api_key: OWN}", "ZAI_API_KEY=Z", "", "at open.bigmodel.cn with OWN"),
        ("", "ZAI_API_KEY=Z", "model.id=glm:x", "use glm-intl:x and ZAI_API_KEY"),
        ("", "MINIMAX_API_KEY=M", "model.id=minimax-intl", "MiniMax-M3 at api.minimax.io with M"),
        ("", "ANTHROPIC_API_KEY=A OPENAI_API_KEY=O", "model.id=claude-next", "at api.anthropic.com with A"),
        ("model: {id: gpt-next, api_key: OWN}", "", "model.id=claude-next", "Set ANTHROPIC_API_KEY"),
        ("", USUAL, "model.id=claude-next", "claude-next at gw.test with GW"),
        ("", "DASHSCOPE_API_KEY=D", "model.id=qwen3:8b", "Set OPENAI_API_KEY"),
        ("", "", "", "No model is set up"),
    ];
    for (yaml, variables, flags, expected) in cases {
        let route = route(yaml, variables, flags);
        assert!(route.contains(expected), "{yaml} | {variables} | {flags}: {route}");
    }
}

/// The same with the whole address, and with the command that the key would come from.
fn full_route(yaml: &str, variables: &str, flags: &str) -> String {
    match layered(&Catalogue::built_in(), yaml, variables, flags) {
        Ok(Profile { id, source: Source::Server(address), settings, .. }) => {
            let key = settings.api_key.as_ref().map_or("no key", Secret::expose);
            format!("{id} at {address} with {key} and {}", settings.key_command.as_deref().unwrap_or("no command"))
        }
        Ok(other) => other.name,
        Err(problem) => problem,
    }
}

#[test]
fn a_key_command_wins_over_variables_and_stays_with_its_server() {
    const OWN: &str = "model: {id: m, base_url: 'http://own.test/v1', key_command: mint}\ntiers: {strong: big}";
    const PROVIDER: &str = "providers: {anthropic: {key_command: mint}}";
    let cases = [
        (OWN, "OPENAI_API_KEY=O", "", "m at http://own.test/v1 with no key and mint"),
        (OWN, "", "model.id=strong", "big at http://own.test/v1 with no key and mint"),
        (OWN, "", "model.api_key=K", "with K and no command"),
        (OWN, "OPENAI_BASE_URL=http://gw.test/v1", "", "gw.test/v1 with no key and no command"),
        (OWN, "ANTHROPIC_API_KEY=A", "model.id=anthropic:x", "with A and no command"),
        (PROVIDER, "", "", "at https://api.anthropic.com/v1 with no key and mint"),
        (PROVIDER, "ANTHROPIC_API_KEY=A", "", "with no key and mint"),
        (PROVIDER, "MINE=M", "model.key_env=MINE", "with M and no command"),
        ("providers: {openai: {key_command: mint}}", "OPENAI_API_KEY=O", "", "with no key and mint"),
    ];
    for (yaml, variables, flags, expected) in cases {
        let route = full_route(yaml, variables, flags);
        assert!(route.contains(expected), "{yaml} | {variables} | {flags}: {route}");
    }
}

#[test]
fn a_cloud_s_address_is_made_from_the_settings_or_else_from_its_own_variables() {
    const AZURE: &str = "AZURE_OPENAI_ENDPOINT=https://acme.openai.azure.com/";
    const AWS: &str = "AWS_REGION=eu-west-1 AWS_DEFAULT_REGION=us-east-1 AWS_BEARER_TOKEN_BEDROCK=B";
    const GOOGLE: &str = "GOOGLE_CLOUD_PROJECT=p GOOGLE_CLOUD_LOCATION=us-east5";
    let cases = [
        (AZURE, "model.id=azure:d", "d at https://acme.openai.azure.com/openai/v1 with no key and az account"),
        (AZURE, "model.id=azure:d model.resource=other", "https://other.openai.azure.com/openai/v1 "),
        (AZURE, "model.id=azure:d providers.azure.key_env=MINE", "needs a key. Set MINE."),
        (AZURE, "model.id=azure:d model.base_url=http://gw.test/v1", "gw.test/v1 with no key and no command"),
        ("AZURE_OPENAI_ENDPOINT=https://a.test/openai/v1/", "model.id=azure:d", "https://a.test/openai/v1 "),
        (
            "AZURE_OPENAI_ENDPOINT=https://a.test/openai/deployments/d/chat/completions?api-version=2025-01-01",
            "model.id=azure:d",
            "https://a.test/openai/v1 ",
        ),
        (
            "AZURE_OPENAI_ENDPOINT=https://a.test/openai/responses?api-version=2025-04-01-preview",
            "model.id=azure:d",
            "https://a.test/openai/v1 ",
        ),
        ("AZURE_OPENAI_API_KEY=A", "", "AZURE_OPENAI_API_KEY is set, but azure has no default model."),
        ("AZURE_OPENAI_API_KEY=A AWS_REGION=r AWS_BEARER_TOKEN_BEDROCK=B", "", "amazonaws.com/anthropic/v1 with B"),
        (GOOGLE, "model.id=vertex-claude model.project=example.com:p", "/v1/projects/example.com:p/locations/"),
        (GOOGLE, "model.id=vertex-claude model.project=..", "only letters, digits and `-`"),
        (GOOGLE, "model.id=vertex-claude model.region=other.test:1", "only letters, digits and `-`"),
        ("AZURE_OPENAI_ENDPOINT=acme", "model.id=azure:d", "AZURE_OPENAI_ENDPOINT: not a web address"),
        ("", "model.id=azure:d", "Set AZURE_OPENAI_ENDPOINT in the environment, or providers.azure.resource."),
        (AWS, "", "claude-opus-5-5 at https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic/v1 with B"),
        (AWS, "providers.bedrock.region=ap-south-1", "bedrock-runtime.ap-south-1.amazonaws.com"),
        (AWS, "providers.bedrock.region=other.test/", "only letters, digits and `-`"),
        ("AWS_REGION=eu-west-1", "model.id=bedrock", "needs a key. Set AWS_BEARER_TOKEN_BEDROCK."),
        (GOOGLE, "", "No model is set up"),
        (GOOGLE, "model.id=vertex-claude", "//us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5 "),
        (GOOGLE, "model.id=vertex-claude model.region=eu", "//aiplatform.eu.rep.googleapis.com/v1/projects/p/"),
        (GOOGLE, "model.id=vertex-claude:../../other", "is not an id of Claude on Vertex"),
        (
            GOOGLE,
            "model.id=vertex-gemini:g model.region=global",
            "google/g at https://aiplatform.googleapis.com/v1/projects/p/locations/global/endpoints/openapi ",
        ),
        (AZURE, "model.id=azure:d model.catalogue_id=misspelt", "misspelt is not among the models"),
    ];
    for (variables, flags, expected) in cases {
        let route = full_route("", variables, flags);
        assert!(route.contains(expected), "{variables} | {flags}: {route}");
    }
}

#[test]
fn a_cloud_s_model_has_the_window_and_price_of_its_maker_s() {
    let catalogue = Catalogue::built_in();
    let window_and_price = |flags: &str| {
        let flags = format!("model.id={flags} model.api_key=k model.resource=r model.project=p model.region=r");
        let model = layered(&catalogue, "", "", &flags).unwrap();
        (model.capacity().window, model.settings.price)
    };
    let cases = [
        ("azure:gpt-6-luna", "openai:gpt-6-luna"),
        ("azure:team-gpt-6.2-sol-2026-11-05", "openai:gpt-6.2-sol"),
        ("azure:prod model.catalogue_id=gpt-6.2-sol", "openai:gpt-6.2-sol"),
        ("bedrock", "anthropic"),
        ("bedrock:us.anthropic.claude-opus-5", "anthropic:claude-opus-5"),
        ("bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0", "anthropic:claude-haiku-4-5"),
        ("vertex-claude:claude-haiku-4-5@20251001", "anthropic:claude-haiku-4-5"),
        ("vertex-gemini:google/gemini-3.8-flash", "gemini:gemini-3.8-flash"),
    ];
    for (at_cloud, at_maker) in cases {
        let (window, price) = window_and_price(at_cloud);
        assert!(price.is_some(), "{at_cloud}");
        assert_eq!((window, price), window_and_price(at_maker), "{at_cloud}");
    }
    for unknown in ["azure:prod", "azure:gpt-6-sol-mini", "bedrock:us.anthropic.claude-opus-5-9"] {
        assert_eq!(window_and_price(unknown), (128_000, None), "{unknown}");
    }
}

#[test]
fn a_mistake_is_named_with_its_place_and_the_fix() {
    let cases = [
        (
            "model:\n  id: m\n  temprature: 1",
            "",
            "config.yaml, line 3: unknown key `temprature`; the nearest valid key is `temperature`",
        ),
        ("approve: sometimes", "", "line 1: `sometimes` is not valid here; use one of ask, auto, all, read-only"),
        ("\nretry: {base_delay: soon}", "", "line 2: `soon` is not a length of time"),
        ("context: {checkpoint_every: 0}", "", "is not a whole number above 0"),
        ("", "budget.request=3", "--set budget.request: unknown key `request`; the nearest valid key is `requests`"),
        ("", "context.recent_runs=256", "is not a whole number from 0 to 255"),
        ("", "budget.tokens=1,5k", "is not a whole number"),
        ("model: {base_url: 'https://me:hunter2@x.test'}", "", "cannot hold a password"),
        ("model:\n  api_key:hunter2", "", "line 2"),
    ];
    for (yaml, flags, expected) in cases {
        let problem = route(yaml, "", flags);
        assert!(problem.contains(expected) && !problem.contains("hunter2"), "{problem}");
    }
}

#[test]
fn values_are_read_as_people_write_them() {
    let yaml =
        "model:\r\n  id: 4.10\r\n  api_key:\r\n  base_url: http://own.test/v1/\r\n  context_window: 32k\r\nbudget:\r\n";
    let model = layered(&Catalogue::built_in(), yaml, "", "model.stall_timeout=90 model.max_output=4,096").unwrap();
    assert_eq!(model.id, "4.10");
    assert_eq!(model.capacity().window, 32_000);
    assert_eq!(model.capacity().max_output, Some(4096));
    assert_eq!([model.stall_timeout().as_secs(), model.first_token_timeout().as_secs()], [90, 90]);

    let reset = layered(&Catalogue::built_in(), yaml, "", "model.context_window=").unwrap();
    assert_eq!(reset.capacity().window, 128_000);
    let local = layered(&Catalogue::built_in(), "", "", "model.id=ollama:x").unwrap();
    assert_eq!(local.first_token_timeout().as_secs(), 600);
}

#[test]
fn local_and_reasoning_models_may_fall_silent_for_longer() {
    let stall = |id: &str| {
        let flags = format!("model.id={id} model.api_key=k");
        layered(&Catalogue::built_in(), "", "", &flags).unwrap().stall_timeout().as_secs()
    };
    assert_eq!(["ollama:x", "claude-opus-5", "openai:plain"].map(stall), [600, 600, 120]);
}

#[test]
fn every_preset_resolves_and_users_can_change_its_prices() {
    let mut catalogue = Catalogue::built_in();
    for name in [
        "openai",
        "anthropic",
        "gemini",
        "deepseek",
        "qwen",
        "kimi",
        "glm",
        "minimax",
        "openrouter",
        "ollama",
        "vllm",
        "lmstudio",
        "llamacpp",
    ] {
        let model = layered(&catalogue, "", "", &format!("model.id={name}:x model.api_key=k")).unwrap();
        assert_eq!(model.name, format!("{name}:x"));
    }

    let own = "models: {glm: {x: {price: {input: 2, cached: 0.2, output: 10, long_prompt: {above: 2M, input_times: 2, output_times: 1}}}}}";
    assert_eq!(layered(&catalogue, "", "ZHIPUAI_API_KEY=k", "model.id=glm:x").unwrap().settings.price, None);
    catalogue.extend("models.yaml", own).unwrap();
    let price = layered(&catalogue, "", "ZHIPUAI_API_KEY=k", "model.id=glm:x").unwrap().settings.price.unwrap();
    let usage = Usage {
        input_tokens: 2_000_000,
        cached_tokens: 1_000_000,
        cache_write_tokens: 500_000,
        output_tokens: 100_000,
        ..Usage::default()
    };
    assert_eq!([price.of(&usage, false), price.of(&usage, true)], [3.2, 4.2]);
    assert_eq!(price.of(&Usage { input_tokens: 3_000_000, ..usage }, false), 9.4);
}

#[test]
fn the_chance_of_giving_up_is_capped_or_wraps() {
    let inquisitive = GiveUp { preset: Some(Temperament::Inquisitive), ..GiveUp::default() };
    assert_eq!([inquisitive.next(None), inquisitive.next(Some(0.5)), inquisitive.next(Some(0.9))], [0.05, 0.625, 1.0]);
    assert_eq!(GiveUp { wrap: true, ..inquisitive }.next(Some(0.9)), 0.125);
}

#[test]
fn passwords_are_found_in_addresses_and_connection_strings_and_nowhere_else() {
    let masked = |value: &str, text: &str| Secrets::default().with_passwords_in([value].into_iter()).mask(text.into());
    let cases = [
        ("postgres://app:pw@db/app", "postgres://app:[secret]@db/app"),
        ("redis://:p@ss@db:6379/0", "redis://:[secret]@db:6379/0"),
        ("amqp://app:a/b@db", "amqp://app:[secret]@db"),
        ("https://0123456789abcdefghij@host/repo.git", "https://[secret]@host/repo.git"),
        ("app:pw@tcp(db:3306)/app", "app:[secret]@tcp(db:3306)/app"),
        ("jdbc:mysql://db/app?user=app&password=pw&ssl=1", "jdbc:mysql://db/app?user=app&password=[secret]&ssl=1"),
        ("host=db password = 'p w' user=app", "host=db password = '[secret]' user=app"),
        ("Server=db;Pwd={p;w};", "Server=db;Pwd={[secret]};"),
    ];
    for (value, expected) in cases {
        assert_eq!(masked(value, value), expected);
    }
    assert_eq!(masked("http://proxy-user:p%40w@proxy", "Basic cHJveHktdXNlcjpwQHc="), "Basic [secret]");
    assert_eq!(masked("postgres://app:pw@db/app", "pw is a word"), "pw is a word");
    for plain in
        ["https://registry:4873/@scope", "git@host:repo.git", ".:/lib/@types/bin", "env PWD=/tmp", "sr:sr@latin"]
    {
        assert!(!has_password(plain), "{plain}");
    }
}

/// Checks that `flag` puts [`SECRET`] into the settings, and that `without_secrets` puts the mask in its place.
#[track_caller]
fn assert_masked(flag: &str) {
    let settings = from_flag(flag);
    let whole = json!(settings).to_string();
    assert!(whole.contains(SECRET), "{flag}");
    assert_eq!(json!(settings.without_secrets()).to_string(), whole.replace(SECRET, Secret::MASK), "{flag}");
}

#[test]
fn every_kind_of_key_is_masked_and_found() {
    let flags = [
        "model.api_key=SECRET",
        "models.big.api_key=SECRET",
        "providers.corp.api_key=SECRET",
        "model.headers.Authorization=SECRET",
        "providers.corp.headers.X-Auth=SECRET",
        "model.extra_body.api_key=SECRET",
        "web.api_key=SECRET",
        "traces.headers.X-Team=SECRET",
        "store.url=SECRET",
        "cluster.api_key=SECRET",
        "model={api_key: SECRET}",
        "models={gpt-4.1: {api_key: SECRET}}",
    ];
    for flag in flags {
        let flag = flag.replace("SECRET", SECRET);
        assert_masked(&flag);
        assert_eq!(from_flag(&flag).keys(), [SECRET], "{flag}");
        assert!(flag_sets_a_key(&flag), "{flag}");
    }
}

#[test]
fn values_that_may_hold_a_key_are_masked_too() {
    // Each with whether the flag counts as one that sets a key.
    let cases = [
        ("model.headers.X-Team=SECRET", true),
        ("model.key_command=SECRET", true),
        ("mcp_servers.docs.headers.X-Team=SECRET", true),
        ("mcp_servers.docs.env.API_TOKEN=SECRET", true),
        ("mcp_servers.docs.env.REGION=SECRET", false),
        ("mcp_servers.docs.args=[SECRET]", false),
        ("mcp_servers.docs.url=SECRET", false),
    ];
    for (flag, sets_a_key) in cases {
        let flag = flag.replace("SECRET", SECRET);
        assert_masked(&flag);
        assert!(from_flag(&flag).keys().is_empty(), "{flag}");
        assert_eq!(flag_sets_a_key(&flag), sets_a_key, "{flag}");
    }
}

#[test]
fn ordinary_values_are_not_taken_for_keys() {
    // A server's name is no reason to hide its command.
    for flag in ["model.id=m", "model.key_env=MY_KEY", "model.extra_body.user=me", "mcp_servers.token.command=run"] {
        let settings = from_flag(flag);
        assert_eq!(settings.without_secrets(), settings, "{flag}");
        assert!(settings.keys().is_empty(), "{flag}");
        assert!(!flag_sets_a_key(flag), "{flag}");
    }
}

#[test]
fn requests_for_trust_are_written_as_existing_grants_have_them() {
    let yaml = "shell: {pass_env: [DATABASE_URL]}\nmodels: {a: {id: x, first_token_timeout: 30s}}";
    let requests = Layers::default().add_untrusted_yaml("config.yaml", yaml).unwrap();
    let expected = [
        "models.a.id = \"x\"",
        "models.a.first_token_timeout = [secret] #c0f34c5bd9ee",
        "shell.pass_env = [secret] #491f4a8b1b6e",
    ];
    assert_eq!(requests, expected);
}

#[test]
fn a_flag_with_a_key_inside_a_list_or_a_text_is_not_stored() {
    let flags = [
        r#"mcp_servers.a.args=[mcp-remote, --header, "Authorization: Bearer abc"]"#,
        r#"mcp_servers.a.args=[--config, '{"apiKey": "abc"}']"#,
        r#"mcp_servers.a.env={OPTIONS: '{"Authorization": "Bearer abc"}'}"#,
        "model.extra_body={sources: [{api_key: abc}]}",
    ];
    for flag in flags {
        assert!(flag_sets_a_key(flag), "{flag}");
    }
    assert!(!flag_sets_a_key(r#"mcp_servers.a.args=[mcp-remote, "https://example.com/mcp"]"#));
}

#[test]
fn a_member_inherits_a_model_with_a_dot_in_its_name_but_its_key_only_if_that_is_shared() {
    let inherited = |shares_keys: bool| {
        let mut layers = from_yaml(
            "models: {gpt-4.1: {id: m, base_url: 'http://own.test/v1', api_key: MODEL, headers: {X-Team: t}}}\n\
             web: {api_key: WEB}\n\
             store: {url: STORE}",
        );
        layers.narrow_for_member(shares_keys);
        layers.settings().unwrap()
    };

    let without_keys = from_yaml("models: {gpt-4.1: {id: m, base_url: 'http://own.test/v1'}}");
    assert_eq!(inherited(false), without_keys.settings().unwrap());

    let shared = inherited(true);
    assert_eq!(shared.keys(), ["MODEL", "WEB"]);
    assert_eq!(shared.models["gpt-4.1"].headers["X-Team"].expose(), "t");
}

#[test]
fn a_member_cannot_set_an_address_on_a_model_whose_name_ends_like_an_allowed_key() {
    assert_eq!(from_yaml("models: {a.id: {id: m}}").check_for_member(), Ok(()));

    let refusal = Err("Only the server's admin can set models.a.id.base_url to that.".to_owned());
    let models = "{a.id: {id: m, base_url: 'http://own.test/v1'}}";
    assert_eq!(from_yaml(&format!("models: {models}")).check_for_member(), refusal);
    assert_eq!(Layers::check_flags_for_member(&[format!("models={models}")]), refusal);
}

#[test]
fn a_setup_stores_no_default_values_and_reads_back_equal() {
    let cases = [
        ("", json!({})),
        ("concurrency: 4\nretry: {base_delay: 500ms}", json!({})),
        (
            "model: {id: m}\nretry: {wait: true}\nrules: {built_in: false}\nconcurrency: 2",
            json!({"model": {"id": "m"}, "retry": {"wait": true}, "rules": {"built_in": false}, "concurrency": 2}),
        ),
        ("mcp_servers: {docs: {command: run}}", json!({"mcp_servers": {"docs": {"command": "run"}}})),
        // These are empty, but not the same as none.
        ("allowed_tools: []\nmodels: {big: {}}", json!({"allowed_tools": [], "models": {"big": {}}})),
    ];
    for (yaml, expected) in cases {
        let setup = Setup {
            sandbox: Default::default(),
            settings: from_yaml(yaml).settings().unwrap(),
            flags: Vec::new(),
            system: System::cowork(),
            instructions: String::new(),
            platform: String::new(),
            model: "m".to_owned(),
            output_schema: None,
            skills: BTreeMap::new(),
            extensions: Vec::new(),
            has_workspace_hooks: false,
            addresses: Default::default(),
            key_flags: Vec::new(),
        };
        let stored = json!(setup);
        assert_eq!(stored["settings"], expected, "{yaml}");
        assert_eq!(serde_json::from_value::<Setup>(stored).unwrap(), setup, "{yaml}");
    }
}
