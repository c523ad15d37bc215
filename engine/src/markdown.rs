//! Descriptions are Markdown. HTML in one stays text, an image leaves its words, and a link must be to the web or to mail.

use hookpost_model::Prose;
use pulldown_cmark::{Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd, html};

pub fn prose(markdown: &str) -> Prose {
    let events = Vec::from_iter(
        Parser::new_ext(
            markdown,
            Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES | Options::ENABLE_GFM,
        )
        .scan(false, |is_in_link, event| Some(tamed(event, is_in_link)))
        .flatten(),
    );
    let first_paragraph = events.iter().take_while(|event| {
        !matches!(
            event,
            Event::End(
                TagEnd::Paragraph
                    | TagEnd::Heading(_)
                    | TagEnd::TableCell
                    | TagEnd::Item
                    | TagEnd::CodeBlock
            )
        )
    });
    let words = first_paragraph.map(|event| match event {
        Event::Text(text) | Event::Code(text) => text,
        Event::SoftBreak | Event::HardBreak => " ",
        _ => "",
    });
    let mut prose = Prose {
        summary: words.collect(),
        html: String::new(),
    };
    html::push_html(&mut prose.html, events.into_iter());
    prose
}

fn tamed<'a>(event: Event<'a>, is_in_link: &mut bool) -> Option<Event<'a>> {
    match event {
        Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
        // The page has headings of its own.
        Event::Start(Tag::Heading { .. }) => Some(Event::Start(Tag::Heading {
            level: HeadingLevel::H3,
            id: None,
            classes: Vec::new(),
            attrs: Vec::new(),
        })),
        Event::End(TagEnd::Heading(_)) => Some(Event::End(TagEnd::Heading(HeadingLevel::H3))),
        // Alignments would become inline styles, which the page's policy forbids.
        Event::Start(Tag::Table(_)) => Some(Event::Start(Tag::Table(Vec::new()))),
        Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => None,
        Event::Start(Tag::Link {
            link_type,
            ref dest_url,
            ..
        }) => {
            let address = dest_url.to_ascii_lowercase();
            *is_in_link = link_type == LinkType::Email
                || ["https://", "http://", "mailto:"]
                    .iter()
                    .any(|start| address.starts_with(start));
            is_in_link.then_some(event)
        }
        Event::End(TagEnd::Link) => std::mem::take(is_in_link).then_some(event),
        event => Some(event),
    }
}

#[cfg(test)]
mod tests {
    use super::prose;

    #[test]
    fn only_harmless_markup_is_kept() {
        for (markdown, html) in [
            (
                "**Paid** in `full`",
                "<strong>Paid</strong> in <code>full</code>",
            ),
            (
                "<script>alert(1)</script>",
                "&lt;script&gt;alert(1)&lt;/script&gt;",
            ),
            ("a <b onclick=x>b", "a &lt;b onclick=x&gt;b"),
            ("![a chart](https://example.com/a.png)", "a chart"),
            (
                "[a](JavaScript:alert(1)) [b](/settings) [c](data:text/html,x)",
                "a b c",
            ),
            (
                "[a](HTTPS://example.com/\"x)",
                "<a href=\"HTTPS://example.com/%22x\">a</a>",
            ),
        ] {
            assert_eq!(prose(markdown).html, format!("<p>{html}</p>\n"));
        }
    }

    #[test]
    fn headings_and_tables_fit_the_page() {
        let html = prose("# Title\n\n| a |\n|--:|\n| 1 |").html;
        assert!(
            html.starts_with("<h3>Title</h3>") && html.contains("<td>1</td>"),
            "{html}"
        );
    }

    #[test]
    fn the_summary_is_the_first_paragraph_in_plain_words() {
        assert_eq!(
            prose("An *order*\r\nis `paid`.\r\n\r\nMore.").summary,
            "An order is paid."
        );
    }
}
