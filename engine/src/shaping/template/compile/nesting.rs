//! Bounds on a template's depth. They are checked on its tokens, since the parser recurses.

use hookpost_model::{Result, text};
use minijinja::machinery::{self, Span, Token};

use super::{QUOTED_CHARS, syntax_error, unsupported};

/// In one tag. Of values that commas separate, only the longest counts.
const CHAINED_TOKENS: usize = 100;
const NESTED_BRACKETS: usize = 12;
/// Each `elif` is a level too.
const NESTED_BLOCKS: usize = 40;

pub(super) const BLOCKS: &str = "A template has if, for, set, with, do and raw.";

#[derive(Default)]
struct Nesting {
    chain: usize,
    brackets: Vec<Bracket>,
    /// How deep the parser is inside each open block.
    blocks: Vec<usize>,
    /// A `set` opens a block, unless an `=` follows.
    may_open_no_block: bool,
}

struct Bracket {
    chain_before: usize,
    longest_inside: usize,
}

pub(super) fn check(source: &str) -> Result<()> {
    let mut nesting = Nesting::default();
    let mut is_keyword = false;
    let mut last_line = 1;
    for token in machinery::tokenize(source, false, Default::default()) {
        let (token, span) = token.map_err(|error| syntax_error(error, last_line))?;
        last_line = span.end_line;
        match token {
            Token::Ident(keyword) if is_keyword => nesting.note_keyword(keyword, span)?,
            _ => nesting.note(&token),
        }
        is_keyword = matches!(token, Token::BlockStart);
        let blocks = nesting.blocks.last().unwrap_or(&0) - usize::from(nesting.may_open_no_block);
        if nesting.chain > CHAINED_TOKENS
            || nesting.brackets.len() > NESTED_BRACKETS
            || blocks > NESTED_BLOCKS
        {
            return unsupported(
                span,
                "this is too long or nested too deeply. Split it up with set.",
            );
        }
    }
    Ok(())
}

impl Nesting {
    fn note(&mut self, token: &Token<'_>) {
        self.chain += 1;
        match token {
            Token::TemplateData(_) | Token::VariableStart | Token::BlockStart => {
                self.chain = 0;
                self.may_open_no_block = false;
            }
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => {
                self.brackets.push(Bracket {
                    chain_before: self.chain,
                    longest_inside: 0,
                })
            }
            Token::Comma if let Some(bracket) = self.brackets.last_mut() => {
                bracket.longest_inside = bracket.longest_inside.max(self.chain);
                self.chain = bracket.chain_before;
            }
            Token::Comma => self.chain = 0,
            Token::ParenClose | Token::BracketClose | Token::BraceClose
                if let Some(bracket) = self.brackets.pop() =>
            {
                self.chain = self.chain.max(bracket.longest_inside);
            }
            Token::Assign if self.may_open_no_block && self.brackets.is_empty() => {
                self.blocks.pop();
                self.may_open_no_block = false;
            }
            _ => {}
        }
    }

    fn note_keyword(&mut self, keyword: &str, span: Span) -> Result<()> {
        self.may_open_no_block = keyword == "set";
        match keyword {
            "if" | "for" | "set" | "with" => self.blocks.push(self.blocks.last().unwrap_or(&0) + 1),
            "elif" => self
                .blocks
                .last_mut()
                .into_iter()
                .for_each(|depth| *depth += 1),
            "endif" | "endfor" | "endset" | "endwith" => drop(self.blocks.pop()),
            "else" | "do" => {}
            _ => {
                let keyword = text::excerpt(keyword, QUOTED_CHARS);
                return unsupported(span, &format!("{keyword} is not available. {BLOCKS}"));
            }
        }
        Ok(())
    }
}
