//! Markdown as a tree that can do no harm. Every tag name in it is written in this file; raw HTML is text; an image
//! is a link; and a link leads to the web, to mail, to another page of the wiki, or nowhere.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use serde::Serialize;

/// Deeper elements are flattened: browsers and JSON parsers recurse.
const MAX_DEPTH: usize = 32;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element(Element),
}

#[derive(Default, Serialize)]
pub struct Element {
    tag: &'static str,
    #[serde(flatten)]
    detail: Option<Detail>,
    children: Vec<Node>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Detail {
    Href(String),
    /// The id of a page or a skill.
    Page(String),
    /// A list's first number.
    Start(u64),
}

pub fn parse(markdown: &str) -> Vec<Node> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut current, mut parents, mut flattened) = (Element::default(), Vec::new(), 0);
    for event in Parser::new_ext(markdown, options) {
        let node = match event {
            Event::Start(_) if parents.len() == MAX_DEPTH => {
                flattened += 1;
                continue;
            }
            Event::End(_) if flattened > 0 => {
                flattened -= 1;
                continue;
            }
            Event::Start(tag) => {
                parents.push(std::mem::replace(&mut current, open(tag)));
                continue;
            }
            Event::End(_) => {
                Node::Element(std::mem::replace(&mut current, parents.pop().unwrap_or_default()))
            }
            Event::Code(text) => leaf("code", vec![Node::Text(text.into_string())]),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                Node::Text(text.into_string())
            }
            Event::SoftBreak => Node::Text("\n".into()),
            Event::HardBreak => leaf("br", Vec::new()),
            Event::Rule => leaf("hr", Vec::new()),
            Event::TaskListMarker(done) => Node::Text(if done { "☑ " } else { "☐ " }.into()),
            _ => continue,
        };
        current.children.push(node);
    }
    current.children
}

fn leaf(tag: &'static str, children: Vec<Node>) -> Node {
    Node::Element(Element { tag, detail: None, children })
}

fn open(tag: Tag<'_>) -> Element {
    let detail = match &tag {
        Tag::Link { link_type: LinkType::Email, dest_url, .. } => {
            target(&format!("mailto:{dest_url}"))
        }
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => target(dest_url),
        Tag::List(start) => start.map(Detail::Start),
        _ => None,
    };
    let children =
        Vec::from_iter(matches!(tag, Tag::Image { .. }).then(|| Node::Text("[image] ".into())));
    let tag = match tag {
        Tag::Link { .. } | Tag::Image { .. } if detail.is_some() => "a",
        Tag::Paragraph => "p",
        Tag::Heading { level, .. } => ["h1", "h2", "h3", "h4", "h5", "h6"][level as usize - 1],
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(None) => "ul",
        Tag::List(Some(_)) => "ol",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead => "thead",
        Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "s",
        _ => "span",
    };
    Element { tag, detail, children }
}

fn target(url: &str) -> Option<Detail> {
    if let Some((scheme, _)) = url.split_once(':') {
        let is_safe = ["http", "https", "mailto"].contains(&scheme.to_lowercase().as_str());
        return is_safe.then(|| Detail::Href(url.into()));
    }
    let parts: Vec<_> = url.split('#').next()?.split('/').collect();
    let id = match parts[..] {
        [.., "skills", name, "SKILL.md"] => name,
        [file] | [".", file] | [.., "pages", file] => file.strip_suffix(".md")?,
        _ => return None,
    };
    Some(Detail::Page(id.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `tag=detail(children)`.
    fn outline(nodes: &[Node]) -> String {
        let one = |node: &Node| match node {
            Node::Text(text) => text.clone(),
            Node::Element(Element { tag, detail, children }) => {
                let detail = match detail {
                    Some(Detail::Href(url)) => format!("={url}"),
                    Some(Detail::Page(id)) => format!("=#{id}"),
                    Some(Detail::Start(number)) => format!("={number}"),
                    None => String::new(),
                };
                format!("{tag}{detail}({})", outline(children))
            }
        };
        nodes.iter().map(one).collect()
    }

    #[test]
    fn only_harmless_elements_come_out() {
        for (markdown, tree) in [
            ("## A *b* `<c>`", "h2(A em(b) code(<c>))"),
            ("3. a\n4. [x] b", "ol=3(li(a)li(☑ b))"),
            ("<script>alert(1)</script>", "pre(<script>alert(1)</script>)"),
            ("a <img src=x onerror=alert(1)>", "p(a <img src=x onerror=alert(1)>)"),
            ("[a](HTTPS://example.com)", "p(a=HTTPS://example.com(a))"),
            ("<a@example.com>", "p(a=mailto:a@example.com(a@example.com))"),
            ("![a](https://example.com/a.png)", "p(a=https://example.com/a.png([image] a))"),
            ("![a](data:image/png;base64,AA)", "p(span([image] a))"),
            ("[a](JavaScript:alert(1))", "p(span(a))"),
            ("[a](java&#9;script&#58;alert(1))", "p(span(a))"),
            ("[a](//example.com/a)", "p(span(a))"),
            ("[a](/api/sessions)", "p(span(a))"),
            ("[a](../../../skills/ship/SKILL.md)", "p(a=#ship(a))"),
            ("[a](./deploy.md#steps)", "p(a=#deploy(a))"),
            ("[a](docs/deploy.md)", "p(span(a))"),
        ] {
            assert_eq!(outline(&parse(markdown)), tree);
        }
    }

    #[test]
    fn deep_nesting_is_flattened_and_keeps_its_text() {
        let tree = outline(&parse(&format!("{}deep\n\nafter", "> ".repeat(10_000))));
        let nested = format!("{}deep{}", "blockquote(".repeat(MAX_DEPTH), ")".repeat(MAX_DEPTH));
        assert_eq!(tree, nested + "p(after)");
    }
}
