use hookpost_model::{EventId, Result, Template, Timestamp, json::RawJson};
use hookpost_testkit::seeded;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::request::Envelope;

const ORDER: &str = r#"{"n": 1.10, "big": 100000000000000000000000000001, "name": "Zoë \"Z\"", "none": null,
    "total": "19.99", "tags": ["a", "b"], "lines": [{"sku": "A"}, {"sku": "B"}], "meta": {"x": 1, "y": 2}}"#;

fn compile(body: &str, content_type: ContentType) -> Result<CompiledTemplate> {
    CompiledTemplate::compile(&Template {
        body: body.into(),
        content_type,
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

fn render(body: &str, content_type: ContentType, data: &str) -> Result<String, RenderError> {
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
        assert_eq!(
            render(body, ContentType::Text, ORDER).as_deref(),
            Ok(expected),
            "{body}"
        );
    }
}

#[test]
fn what_cannot_be_bounded_is_refused_with_its_line() {
    let chains = ["not ", "- ", "(", "[", "1 if 1 else "]
        .map(|link| format!("{{{{ {}1 }}}}", link.repeat(1200)));
    let long_path = format!("{{{{ a{} }}}}", ".a".repeat(5000));
    let elifs = format!("{{% if a %}}{}{{% endif %}}", "{%elif a%}".repeat(1500));
    let blocks = "{%if a%}".repeat(1500);
    let others = [
        "{% if %}",
        "{{ a ~ a }}",
        "{{ 'a' * 9 }}",
        "{% set a = 1 %}",
        "{{ range(9) }}",
        "{{ a | replace('a') }}",
        "{% include 'x' %}",
        "{% for a in b recursive %}{% endfor %}",
        "{{ a | truncate(0) }}",
        "{{ a[1:] }}",
        r"{{ '\ud800' }}",
        &long_path,
        &elifs,
        &blocks,
    ];
    for body in others.into_iter().chain(chains.iter().map(String::as_str)) {
        let problem = compile(&format!("first\n{body}"), ContentType::Text)
            .err()
            .unwrap();
        assert!(
            problem.detail.starts_with("Line 2: "),
            "{body:.40}: {problem}"
        );
    }
}

#[test]
fn the_deepest_template_allowed_fits_the_stack() {
    let expression = format!("{}{}1{}", "not ".repeat(80), "(".repeat(8), ")".repeat(8));
    let body = format!(
        "{}{{{{ {expression} }}}}{}",
        "{% if 1 %}".repeat(40),
        "{% endif %}".repeat(40)
    );
    assert_eq!(
        render(&body, ContentType::Text, "{}").as_deref(),
        Ok("true")
    );
}

#[test]
fn a_render_ends_at_its_limits_and_says_which() {
    let data = json!({ "list": vec![0; 2000], "text": "\"".repeat(400_000), "n": 1 }).to_string();
    let twice = |inside: &str| {
        format!(
            "{{% for a in data.list %}}{{% for b in data.list %}}{inside}{{% endfor %}}{{% endfor %}}"
        )
    };
    for (body, error) in [
        (twice(""), RenderError::TooManySteps),
        (twice(&"x".repeat(1000)), RenderError::TooLong),
        (
            twice("{% if data.text | upper %}{% endif %}"),
            RenderError::TooManySteps,
        ),
        (
            format!("{{{{ data.text{} }}}}", "|tojson".repeat(40)),
            RenderError::TooManySteps,
        ),
        (
            "\n{% for a in data.n %}{% endfor %}".into(),
            RenderError::NoList { line: 2 },
        ),
    ] {
        assert_eq!(
            render(&body, ContentType::Text, &data),
            Err(error),
            "{body:.80}"
        );
    }
    let unquoted = render(r#"{"name": {{ data.name }}}"#, ContentType::Json, ORDER);
    assert!(matches!(unquoted, Err(RenderError::NoJson(_))));
}

#[test]
fn escaping_is_paid_for_before_it_multiplies_a_text() {
    let data = json!({ "list": vec![0; 1000] }).to_string();
    let body = |separator: &str| {
        format!(
            "{{% if data.list | join('{}') | tojson %}}{{% endif %}}",
            separator.repeat(1400)
        )
    };
    assert_eq!(
        render(&body("x"), ContentType::Text, &data).as_deref(),
        Ok("")
    );
    assert_eq!(
        render(&body("\u{1}"), ContentType::Text, &data),
        Err(RenderError::TooManySteps)
    );
}

#[test]
fn the_largest_event_can_be_passed_on_whole() {
    let data = json!({ "text": "x".repeat(1_000_000) }).to_string();
    assert_eq!(
        render("{{ data | tojson }}", ContentType::Json, &data),
        Ok(data)
    );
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
        let body = render(r#"["{{ data.text }}", {{ data.text | tojson }}]"#, ContentType::Json, &data).unwrap();
        prop_assert_eq!(serde_json::from_str::<[String; 2]>(&body).unwrap(), [&*text; 2]);
        let body = render("text={{ data.text }}", ContentType::Form, &data).unwrap();
        let fields = Vec::from_iter(url::form_urlencoded::parse(body.as_bytes()).into_owned());
        prop_assert_eq!(fields, [("text".into(), text)]);
    }

    #[test]
    fn any_source_is_refused_by_line_or_renders(source in sources()) {
        match compile(&source, ContentType::Text) {
            Ok(template) => {
                let rendered = run(&template, ORDER);
                let is_fine = matches!(rendered, Ok(_) | Err(RenderError::NoList { .. }));
                prop_assert!(is_fine);
            }
            Err(problem) => prop_assert!(problem.detail.starts_with("Line ") || source.contains('\0')),
        }
    }
}
