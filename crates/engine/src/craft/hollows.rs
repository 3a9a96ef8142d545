//! Closes the holes that removed statements leave, so that what remains reads as if it had been written so.
//!
//! A marker stands in each hole. One edit deletes it, or moves it out to the statement around it.

use bstr::ByteSlice;
use tree_sitter::Node;

use super::script::{Edit, Language, Script, Span, is_block, is_comment, is_docstring, is_statement, parts, under};

const MARKER: &[u8] = b"__gone__";

pub fn mark(script: &Script, span: Span) -> Edit {
    (span, [MARKER, if script.language == Language::Python { b"" } else { b";" }].concat())
}

/// Nothing once no marker is left.
pub fn closings(script: &Script) -> Vec<Edit> {
    let holders =
        script.mentions_of(MARKER).iter().filter_map(|at| script.root().descendant_for_byte_range(*at, at + 1));
    holders.filter_map(|word| closing(script, word.parent()?)).collect()
}

fn is_marker(script: &Script, node: Node) -> bool {
    node.kind() == "expression_statement" && script.text_of(node).starts_with(MARKER)
}

/// Whether a body, or that of a clause, holds nothing but markers.
fn is_hollow(script: &Script, node: Node) -> bool {
    let body = if node.kind().ends_with("_clause") { parts(node).pop().unwrap_or(node) } else { node };
    let statements: Vec<Node> =
        parts(body).into_iter().filter(|part| is_statement(*part) && !is_docstring(*part)).collect();
    is_marker(script, body) || (!statements.is_empty() && statements.iter().all(|one| is_marker(script, *one)))
}

fn closing(script: &Script, marker: Node) -> Option<Edit> {
    let body = marker.parent().filter(|parent| is_block(*parent)).unwrap_or(marker);
    let Some(owner) = body.parent().filter(|_| is_hollow(script, body)) else {
        return Some(script.deletion(marker.byte_range()));
    };
    let siblings =
        |kind: &str| Vec::from_iter(owner.parent().map(parts).into_iter().flatten().filter(|one| one.kind() == kind));
    let is_every_hollow = || siblings(owner.kind()).into_iter().all(|clause| is_hollow(script, clause));
    Some(match owner.kind() {
        "if_statement" => match owner.child_by_field_name("alternative") {
            None => mark(script, owner.byte_range()),
            Some(next) if next.kind() == "elif_clause" => {
                (script.lead(owner.start_byte())..next.start_byte() + "el".len(), Vec::new())
            }
            Some(next) => unwrapping(script, owner, &[parts(next).pop()?]),
        },
        "else_clause" if script.language != Language::Python => {
            (owner.prev_sibling()?.end_byte()..owner.end_byte(), Vec::new())
        }
        "except_clause" if is_every_hollow() && siblings("finally_clause").is_empty() => {
            let attempt = owner.parent()?;
            let rest = siblings("else_clause").into_iter().filter_map(|clause| parts(clause).pop());
            unwrapping(script, attempt, &Vec::from_iter(attempt.child_by_field_name("body").into_iter().chain(rest)))
        }
        "case_clause" if is_every_hollow() => mark(script, owner.parent()?.parent()?.byte_range()),
        "elif_clause" | "else_clause" | "except_clause" | "case_clause" => script.deletion(owner.byte_range()),
        "switch_body" => {
            let falls_through =
                |case: &Node| case.kind() == "switch_case" && case.child_by_field_name("body").is_none();
            let labels =
                std::iter::successors(body.prev_named_sibling(), Node::prev_named_sibling).take_while(falls_through);
            script.deletion(labels.last().unwrap_or(body).start_byte()..body.end_byte())
        }
        "for_statement" | "for_in_statement" | "while_statement" | "with_statement"
            if parts(owner).last() == Some(&body) =>
        {
            mark(script, owner.byte_range())
        }
        _ if script.language == Language::Python => python_stub(script, body)?,
        _ => (body.byte_range(), b"{}".into()),
    })
}

/// Puts the statements of `bodies` in the place of the one that held them.
fn unwrapping(script: &Script, holder: Node, bodies: &[Node]) -> Edit {
    let span = script.lead(holder.start_byte())..holder.end_byte();
    let (true, Some(outer)) = (holder.parent().is_some_and(is_block), script.indent_at(holder.start_byte())) else {
        return (span, bodies.iter().flat_map(|body| script.text_of(*body)).copied().collect());
    };
    let new_line = [script.line_end(), outer].concat();
    let dedented = |body: &Node| {
        let inside = if is_block(*body) { parts(*body) } else { vec![*body] };
        let (start, end) = (script.lead(inside.first()?.start_byte()), script.trail(inside.last()?.end_byte()));
        let inner = script.indent_at(start).unwrap_or(outer);
        Some(script.text[start..end].replace([script.line_end(), inner].concat(), &new_line))
    };
    let kept: Vec<Vec<u8>> = bodies.iter().filter_map(dedented).collect();
    if kept.is_empty() { mark(script, span) } else { (span.start..script.trail(span.end), bstr::join(&new_line, kept)) }
}

/// The docstring and the comments go too. A body that raised would fail cases for which doing nothing is right.
fn python_stub(script: &Script, body: Node) -> Option<Edit> {
    let colon = std::iter::successors(body.prev_sibling(), Node::prev_sibling).find(|node| !is_comment(*node))?;
    let first = under(body).find(|node| is_statement(*node))?;
    let gap = script.indent_at(first.start_byte()).map_or(b" ".into(), |indent| [script.line_end(), indent].concat());
    Some((colon.end_byte()..script.trail(body.end_byte()), [&gap, &b"pass"[..]].concat()))
}
