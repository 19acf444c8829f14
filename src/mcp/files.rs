//! Files through tool calls.

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use encoding_rs::{Encoding, UTF_8};
use rmcp::model::ContentBlock;
use serde_json::json;

use super::{
    arguments::Arguments,
    fitting::{BUDGET, cut_alike, size},
    reply::Reply,
};
use crate::{
    domain::{
        access::identity::Caller,
        error::{Result, error, refuse},
        talk::file::Place,
    },
    room::Room,
};

const LARGEST_IMAGE: usize = 1 << 20;
/// More than a reply holds, also in UTF-16, so that a piece never ends in half a character.
const WINDOW: usize = 2 * BUDGET + 8;

/// Decodes base64 as models send it: wrapped, unpadded, in either alphabet, or as a `data:` address.
fn decode(given: &str) -> Result<Vec<u8>> {
    let given = given.rsplit_once(";base64,").map_or(given, |(_, data)| data);
    let plain = given.replace(|c: char| c.is_ascii_whitespace() || c == '=', "").replace('-', "+").replace('_', "/");
    BASE64_STANDARD_NO_PAD
        .decode(plain)
        .map_err(|_| error!(InvalidArgument, "`base64` is not base64, or was cut off. Send plain text as `text`."))
}

pub async fn attach(room: &Room, caller: &Caller, arguments: Arguments) -> Result<Reply> {
    let content = match (arguments.get::<Option<String>>("text")?, arguments.get::<Option<String>>("base64")?) {
        (Some(text), None) => text.into_bytes(),
        (None, Some(encoded)) => decode(&encoded)?,
        _ => refuse!(InvalidArgument, "give the content as either `text` or `base64`."),
    };
    let file = room.attach(caller, arguments.into()?, content).await?;
    let task = match &file.place {
        Place::Task(id) => Some(id),
        Place::Topic(_) => None,
    };
    Ok(Reply::with_news(&file, room.news_on(caller, task).await?))
}

pub async fn read(room: &Room, caller: &Caller, arguments: Arguments) -> Result<Reply> {
    let file = room.file(caller, &arguments.get::<String>("file_id")?).await?;
    let mut reply = json!(file);
    if file.is_raster_image() && file.bytes <= LARGEST_IMAGE {
        let image = BASE64_STANDARD.encode(room.read_range(&file, 0, file.bytes).await?);
        return Ok(Reply::whole(&reply).and(ContentBlock::image(image, file.media_type)));
    }
    if !file.is_text() {
        reply["download"] = format!("/files/{}", file.id).into();
        reply["note"] = "GET that path at the room's address, with your token.".into();
        return Ok(Reply::whole(&reply));
    }
    let (encoding, mark) = Encoding::for_bom(&room.read_range(&file, 0, 3).await?).unwrap_or((UTF_8, 0));
    let offset = arguments.get::<Option<usize>>("offset")?.unwrap_or(0).max(mark);
    let mut text = encoding.decode_without_bom_handling(&room.read_range(&file, offset, WINDOW).await?).0.into_owned();
    if cut_alike(&mut [&mut text], BUDGET - size(&reply) - 50).is_some() {
        let bytes = if encoding == UTF_8 { text.len() } else { 2 * text.encode_utf16().count() };
        reply["next_offset"] = (offset + bytes).into();
    }
    reply["text"] = text.into();
    Ok(Reply::whole(&reply))
}
