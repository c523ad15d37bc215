mod bounds;
mod refusals;

use std::{env, process::Command};

use hookpost_model::{EventId, Timestamp, json::RawJson};
use hookpost_testkit::seeded;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::request::Envelope;

const ORDER: &str = r#"{"n": 1.10, "big": 100000000000000000000000000001, "name": "Zoë \"Z\"", "none": null,
    "total": "19.99", "tags": ["a", "b"], "lines": [{"sku": "A"}, {"sku": "B"}], "meta": {"x": 1, "y": 2}}"#;

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const TEXT: &str = "text/plain";

fn compile(body: &str, content_type: &str) -> Result<CompiledTemplate> {
    CompiledTemplate::compile(&Template {
        body: body.into(),
        content_type: content_type.into(),
    })
}

fn run(template: &CompiledTemplate, data: &str) -> Result<String, RenderError> {
    let envelope = Envelope {
        id: EventId(1),
        event_type: "order.paid",
        timestamp: Timestamp::default(),
        client_id: "acme",
        test: false,
    };
    let event = ParsedEvent::for_templates(&envelope, None, RawJson::parse("data", data).unwrap());
    let body = template.render(&event, &mut Budget::of(RENDER_STEPS))?;
    Ok(String::from_utf8(body.into()).unwrap())
}

fn render(body: &str, content_type: &str, data: &str) -> Result<String, RenderError> {
    run(&compile(body, content_type).unwrap(), data)
}

#[test]
fn each_part_of_the_language_writes_what_it_should() {
    for (body, expected) in [
        (
            "\u{feff}{{ type }} {{ client_id }} {{ test }} {{ timestamp }}",
            "order.paid acme false 1970-01-01T00:00:00.000Z",
        ),
        (
            "{{ data.n }} {{ data.big }} {{ data.n | tojson }}",
            "1.10 100000000000000000000000000001 1.10",
        ),
        (
            "[{{ subject }}{{ data.no.such[0] }}{{ nothing }}{{ data.none }}] {{ data.no | tojson }}",
            "[] null",
        ),
        (
            "{{ data['name'] | upper }} {{ 'É' | lower }} {{ ' a ' | trim }} {{ data.name | truncate(3) }}",
            "ZOË \"Z\" é a Zo…",
        ),
        (
            "{{ data.name | length }} {{ data.tags | length }} {{ data.meta | length }} {{ data.no | length }}",
            "7 2 2 0",
        ),
        (
            "{{ data.no | default('x') }} {{ data.none | default(-1.5) }} {{ data.n | default(0) }}",
            "x -1.5 1.10",
        ),
        (
            "{{ data.tags[0] }}{{ data.tags[-1] }}{{ data.tags[2] }}{{ data.tags | first }}{{ data.tags | last }}",
            "abab",
        ),
        ("{{ data.tags | join(', ') }}", "a, b"),
        (
            "{{ 5 < data.total }} {{ 19.99 == data.total }}",
            "true true",
        ),
        ("{{ '```' | no_backticks }}", "'''"),
        (
            "{% set r = {'a': [1, []]} %}{% do r.a[-1].append(2) %}{{ r }}",
            r#"{"a": [1, [2]]}"#,
        ),
        ("{{ data.n | default(1 / 0) }}", "1.10"),
        (
            "{% for l in data.lines %}{{ loop.index }}{{ l.sku }}{% if not loop.last %},{% endif %}{% endfor %}",
            "1A,2B",
        ),
        (
            "{% for k in data.meta %}{{ k }}={{ data.meta[k] }} {% endfor %}",
            "x=1 y=2 ",
        ),
        ("{% for x in data.no %}x{% else %}none{% endfor %}", "none"),
        (
            "{% if data.total > 100 %}a{% elif data.total >= 19.99 and data.n == 1.1 %}b{% else %}c{% endif %}",
            "b",
        ),
        (
            "{{ 'a' in data.tags }} {{ type not in ['x', 'y'] }} {{ 'oë' in data.name }} {{ 'x' in data.meta }}",
            "true true true true",
        ),
        (
            "{{ 'y' if data.none is defined else 'n' }} {{ data.none is none }} {{ data.no or 'z' }} {{ 0 or true }}",
            "y true z true",
        ),
        (
            "{{ data.big == 100000000000000000000000000001 }} {{ data.no | default(0.00) }} {{ 1_000 }}",
            "true 0.00 1000",
        ),
        (
            "{{ data.none == null }} {{ data.n == null }} {{ [null, -1.50] }}",
            "true false [null,-1.50]",
        ),
        (&"a{# note #}".repeat(200), &"a".repeat(200)),
        ("a  {#- note -#}  {% raw %}{{ b }}{% endraw %}", "a{{ b }}"),
    ] {
        assert_eq!(render(body, TEXT, ORDER).as_deref(), Ok(expected), "{body}");
    }
}

#[test]
fn it_agrees_with_jinja2() {
    let cache = env::var("HOOKPOST_CACHE")
        .unwrap_or_else(|_| env::var("HOME").unwrap() + "/.cache/hookpost");
    let count = seeded(1000).cases;
    let made = Command::new(format!("{cache}/python/bin/python"))
        .args([
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/jinja2_cases.py"),
            &count.to_string(),
        ])
        .output()
        .expect("scripts/test-tools installs Jinja2");
    let cases = String::from_utf8(made.stdout).unwrap();
    assert_eq!(
        cases.lines().count(),
        count as usize,
        "{}",
        String::from_utf8_lossy(&made.stderr)
    );
    let mut differences = Vec::from_iter(cases.lines().filter_map(|case| {
        let (body, data, theirs): (String, String, String) = serde_json::from_str(case).unwrap();
        let ours = compile(&body, TEXT).map(|template| run(&template, &data));
        (!matches!(&ours, Ok(Ok(ours)) if *ours == theirs))
            .then(|| format!("{body}\n{data}\n{ours:?}\n{theirs:?}"))
    }));
    differences.sort_by_key(String::len);
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences[..differences.len().min(6)].join("\n\n")
    );
}

#[test]
fn decimals_are_exact_and_times_are_written_for_people() {
    for (expression, expected) in [
        ("0.1 + 0.2", "0.3"),
        ("data.total | float * 3", "59.97"),
        ("data.big + 1", "100000000000000000000000000002"),
        ("2 / 3", "0.6666666666666666666666666667"),
        ("-1 / 3000", "-0.0003333333333333333333333333333"),
        ("2.675 | round(2) ~ ' ' ~ 2.665 | round(2)", "2.68 2.66"),
        (
            "'{:,.2f} {:.0%}'.format(1234567.891, 0.25)",
            "1,234,567.89 25%",
        ),
        ("2 ** -2", "0.25"),
        ("timestamp | datetimeformat", "1970-01-01 00:00:00 UTC"),
        (
            "'2026-03-14' | datetimeformat('%d', 'America/New_York')",
            "14",
        ),
        ("0.05 | datetimeformat('%S.%f %%f')", "00.050000 %f"),
        (
            "{'b': {}, 'a': []}.items() | sort | map('first') | join",
            "ab",
        ),
        (
            "'2026-07-01T23:30:00+05:30' | datetimeformat('%-d %b %H:%M', 'europe/berlin')",
            "1 Jul 20:00",
        ),
        (
            "[1767225600, 1767225600000, '2026-01-01'] | map('strftime', '%F') | unique | join",
            "2026-01-01",
        ),
        (
            "{'b': data.n, 1: [data.no, data.meta]} | tojson",
            r#"{"b": 1.10, "1": [null, {"x": 1, "y": 2}]}"#,
        ),
        (
            "data.lines[:1] | tojson(indent=1)",
            "[\n {\n  \"sku\": \"A\"\n }\n]",
        ),
        ("'<a&\">' | e", "&lt;a&amp;&#34;&gt;"),
        ("data.no.get('a', 'b') ~ data.no.items() | length", "b0"),
    ] {
        let body = format!("{{{{ {expression} }}}}");
        assert_eq!(
            render(&body, TEXT, ORDER).as_deref(),
            Ok(expected),
            "{body}"
        );
    }
    assert_eq!(
        render(
            "{{ data.items }} {{ data.items() | length }}",
            TEXT,
            r#"{"items": 7}"#
        )
        .as_deref(),
        Ok("7 1")
    );
}

#[test]
fn nothing_is_escaped_twice_and_no_filter_lets_text_out_of_its_place() {
    for (body, content_type, expected) in [
        (
            "{% set m = data.meta | tojson if data.meta else 'null' %}{{ m }}",
            JSON,
            r#"{"x": 1, "y": 2}"#,
        ),
        ("{{ data.tags | tojson | safe }}", JSON, r#"["a", "b"]"#),
        (r#""{{ data.name | safe }}""#, JSON, r#""Zoë \"Z\"""#),
        (
            r#""{{ data.tags | tojson ~ '!' }}""#,
            JSON,
            r#""[\"a\", \"b\"]!""#,
        ),
        (
            r#"{% set a %}"{{ data.name }}{% endset %}"{{ a }}""#,
            JSON,
            r#""\"Zoë \"Z\"""#,
        ),
        (
            "a={{ 'x&y' | urlencode }}&{{ data.meta | urlencode }}",
            FORM,
            "a=x%26y&x=1&y=2",
        ),
    ] {
        assert_eq!(
            render(body, content_type, ORDER).as_deref(),
            Ok(expected),
            "{body}"
        );
    }
}

fn sources() -> impl Strategy<Value = String> {
    let word = r#"data|data\.(n|name|tags|meta|none)|loop\.index|x|\||\.|\[|\]|\(|\)|-|,|1|1e999|0|'é'|"\\ud800"|==|<|in|not|and|if|else|is|none|tojson|join|first|length|upper|truncate|default"#;
    let expression = prop::collection::vec(word, 1..5).prop_map(|words| words.join(" "));
    let part = (0..8, expression, ".{0,3}").prop_map(|(kind, expression, noise)| match kind {
        0 => format!("{{% if {expression} %}}{noise}{{% endif %}}"),
        1 => format!("{{% for x in {expression} %}}{{{{ x }}}}{{% endfor %}}"),
        2 => format!("{{{{ data.tags | {expression} }}}}"),
        3 => format!("{{%{noise}{expression}"),
        _ => format!("{{{{ {expression} }}}}{noise}"),
    });
    prop::collection::vec(part, 1..3).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_text_comes_back_from_json_and_from_a_form(text in ".{0,12}|[\"\\\\&=%+\\x00-\\x1f]{0,6}") {
        let data = json!({ "text": text }).to_string();
        let body = render(r#"["{{ data.text }}", {{ data.text | tojson }}]"#, JSON, &data).unwrap();
        prop_assert_eq!(serde_json::from_str::<[String; 2]>(&body).unwrap(), [&*text; 2]);
        let body = render("text={{ data.text }}", FORM, &data).unwrap();
        let fields = Vec::from_iter(url::form_urlencoded::parse(body.as_bytes()).into_owned());
        prop_assert_eq!(fields, [("text".into(), text)]);
    }

    #[test]
    fn any_source_is_refused_by_line_or_renders(source in sources()) {
        match compile(&source, TEXT) {
            Ok(template) => {
                let rendered = run(&template, ORDER);
                let is_fine = matches!(rendered, Ok(_) | Err(RenderError::Misfit { .. }));
                prop_assert!(is_fine);
            }
            Err(problem) => prop_assert!(problem.detail.starts_with("Line ") || source.contains('\0')),
        }
    }
}
