//! What is refused, and the advice that comes with it.

use super::*;

#[test]
fn each_piece_of_advice_works_when_it_is_followed() {
    for (wrong, words, mended) in [
        (
            r#"{"a": {{ data.meta }}}"#,
            ["tojson", r#"{"a": {⟦here⟧\"x"#],
            r#"{"a": {{ data.meta | tojson }}}"#,
        ),
        (
            r#"{"a": {{ data.no }} }"#,
            ["tojson", "line 1"],
            r#"{"a": {{ data.no | tojson }} }"#,
        ),
        (
            "[\n\"{{ data.name | tojson }}\"]",
            ["inside quotes", "line 2"],
            "[{{ data.name | tojson }}]",
        ),
        (
            "[{% for l in data.lines %}{{ loop.index }},{% endfor %}]",
            ["loop.last", "[1,2,⟦here⟧]"],
            "[{% for l in data.lines %}{{ loop.index }}{% if not loop.last %},{% endif %}{% endfor %}]",
        ),
        (
            "Order {{ data.n }}",
            ["content type", "text/plain"],
            r#""Order {{ data.n }}""#,
        ),
        (
            "\n{{ data.total / 2 }}",
            ["Line 2", "| float"],
            "{{ data.total | float / 2 }}",
        ),
        (
            "{{ data.total * 1.2 }}",
            ["Line 1", "| float"],
            "{{ data.total | float * 1.2 }}",
        ),
        (
            "{{ data.no + 1 }}",
            ["nothing", "| default(0)"],
            "{{ data.no | default(0) + 1 }}",
        ),
        (
            "{% for k, v in data.meta %}{% endfor %}1",
            ["2 names", ".items()"],
            "{% for k, v in data.meta.items() %}{% endfor %}1",
        ),
        (
            "{{ data.lines | sort }}",
            ["no order", "attribute="],
            "{{ data.lines | sort(attribute='sku') | tojson }}",
        ),
    ] {
        let error = render(wrong, JSON, ORDER).unwrap_err();
        assert!(
            words.iter().all(|word| error.with_excerpt().contains(word)),
            "{}",
            error.with_excerpt()
        );
        assert!(!error.to_string().contains("Zoë"), "{error}");
        assert!(render(mended, JSON, ORDER).is_ok(), "{mended}");
    }
}

#[test]
fn a_variable_that_cannot_exist_is_refused_unless_it_is_stored() {
    for body in [
        "{{ payload.a }}",
        "{% for a in data %}{% set payload = 1 %}{% endfor %}{{ payload }}",
        "{{ loop.index }}",
    ] {
        let template = Template::of_json(body);
        let detail = CompiledTemplate::to_store(&template, None)
            .unwrap_err()
            .detail;
        assert!(
            detail.contains("no variable") && detail.contains("client_id, test, data"),
            "{detail}"
        );
        assert_eq!(
            CompiledTemplate::to_store(&template, Some(&template)),
            Ok(template)
        );
    }
    assert!(
        CompiledTemplate::checked(&Template::of_json(
            "{% if test %}{% set a = 1 %}{% endif %}{{ a }}"
        ))
        .is_ok()
    );
}

#[test]
fn a_content_type_is_one_that_values_can_be_escaped_for() {
    for (given, sent) in [
        (" Text/Plain ", Some("text/plain; charset=utf-8")),
        (
            "application/JSON ;charset=UTF-8",
            Some("application/json; charset=utf-8"),
        ),
        (
            "application/vnd.api+json; version=2",
            Some("application/vnd.api+json; version=2"),
        ),
        ("text/plain; charset=latin1", None),
        ("text/html", None),
        ("application/a+json\r\nx: y", None),
        (" ", Some("application/json")),
    ] {
        assert_eq!(
            compile("1", given)
                .ok()
                .as_ref()
                .map(CompiledTemplate::content_type),
            sent,
            "{given}"
        );
    }
}
