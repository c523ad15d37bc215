//! JSON with an index of where each value lies. Unlike a `serde_json::Value`, it keeps numbers as
//! they were written, and decodes only the strings that somebody reads.

use std::borrow::Cow;

use hookpost_model::json::RawJson;

use super::{Budget, Exhausted};

pub(super) struct Document {
    json: RawJson,
    /// Every value and key, in the order written.
    spans: Vec<Span>,
}

#[derive(Clone, Copy)]
struct Span {
    start: u32,
    end: u32,
    /// The first span that is not inside this one.
    next: u32,
    has_escapes: bool,
}

/// One value or key of a document.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    document: &'a Document,
    index: u32,
}

impl Document {
    /// A `RawJson` is well-formed, so this has only to find where its tokens end.
    pub fn of(json: RawJson) -> Self {
        let bytes = json.as_str().as_bytes();
        let mut spans = Vec::<Span>::new();
        let mut open = Vec::new();
        let mut start = 0;
        while let Some(&byte) = bytes.get(start) {
            let length = match byte {
                b'"' => length_of_string(&bytes[start..]),
                b'-' | b'0'..=b'9' | b'a'..=b'z' => length_of_word(&bytes[start..]),
                _ => 1,
            };
            let end = start + length;
            match byte {
                b',' | b':' | b' ' | b'\t' | b'\r' | b'\n' => {}
                b'}' | b']' => {
                    let next = spans.len() as u32;
                    let closed: &mut Span = &mut spans[open.pop().unwrap_or(0)];
                    closed.end = end as u32;
                    closed.next = next;
                }
                _ => {
                    if matches!(byte, b'{' | b'[') {
                        open.push(spans.len());
                    }
                    spans.push(Span {
                        start: start as u32,
                        end: end as u32,
                        next: spans.len() as u32 + 1,
                        has_escapes: bytes[start..end].contains(&b'\\'),
                    });
                }
            }
            start = end;
        }
        Self { json, spans }
    }

    pub fn root(&self) -> Node<'_> {
        Node {
            document: self,
            index: 0,
        }
    }
}

fn length_of_string(bytes: &[u8]) -> usize {
    let mut length = 1;
    while let Some(found) = bytes
        .get(length..)
        .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
    {
        length += found + 1;
        if bytes[length - 1] == b'"' {
            break;
        }
        length += 1;
    }
    length
}

fn length_of_word(bytes: &[u8]) -> usize {
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    bytes.iter().take_while(is_part).count()
}

impl<'a> Node<'a> {
    fn span(self) -> Span {
        self.document.spans[self.index as usize]
    }

    /// Where it lies in the document's text.
    pub fn range(self) -> std::ops::Range<usize> {
        let Span { start, end, .. } = self.span();
        start as usize..end as usize
    }

    /// As it was written.
    pub fn json(self) -> &'a str {
        &self.document.json.as_str()[self.range()]
    }

    /// Of a string. One with half a surrogate pair, which is no text, keeps its escapes.
    pub fn text(self, budget: &mut Budget) -> Result<Cow<'a, str>, Exhausted> {
        let json = self.json();
        let inside = Cow::Borrowed(&json[1..json.len() - 1]);
        if !self.span().has_escapes {
            return Ok(inside);
        }
        budget.spend(2)?;
        budget.spend_on_bytes(json.len())?;
        Ok(serde_json::from_str(json).map_or(inside, Cow::Owned))
    }

    /// An array's elements, or an object's keys and values in turn.
    pub fn children(self) -> impl Iterator<Item = Node<'a>> {
        let end = self.span().next;
        let child = move |index| (index < end).then_some(Node { index, ..self });
        std::iter::successors(child(self.index + 1), move |last| child(last.span().next))
    }

    /// An object's keys, each with its value.
    pub fn members(self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> {
        let mut children = self.children();
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    /// Of two members with one key, the last counts, as it does for most receivers.
    pub fn member(self, name: &str, budget: &mut Budget) -> Result<Option<Node<'a>>, Exhausted> {
        let mut found = None;
        for (key, value) in self.members() {
            let key = key.text(budget)?;
            budget.spend_on_bytes(if key.len() == name.len() {
                name.len()
            } else {
                0
            })?;
            if key == name {
                found = Some(value);
            }
        }
        Ok(found)
    }
}
