"""The words that Slack itself defines. A recording keeps each only in the place where Slack uses it."""

import mimetypes
import re
from pathlib import Path

from ....render import RENDERERS
from ....render.mirrors import FILLER_PHRASES


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


MESSAGE_KEYS = _set(
    """app_id assistant_app_thread attachments blocks bot_id bot_link bot_profile channel channel_type
    client_msg_id comment deleted_ts display_as_bot edited event_ts file files hidden icons inviter
    is_locked is_starred item item_type last_read latest_reply message metadata name no_notifications
    old_name parent_user_id permalink pinned_info pinned_to previous_message purpose reactions replies
    reply_count reply_users reply_users_count room root slack_list source_team streaming_state subscribed
    subtype team text thread_ts topic ts type upload user user_profile user_team username x_files"""
)
_BLOCK_KEYS = _set(
    """accessibility_label accessory action_id actions agent_prompt align all_participants alt_text auth_url
    author_name axis_config block block_id body call call_id caption categories chart child_blocks
    column_settings confirm connected_context connected_identity content data deny description details
    disconnect_url dispatch_action element elements emoji expand external_id fallback fields has_ended
    height hero_image hint icon icon_url image_url initial_channel initial_channels initial_conversation
    initial_conversations initial_date initial_date_time initial_option initial_options initial_time
    initial_user initial_users initial_value is_connected is_label_visible is_wrapped items join_url label
    level multiline negative_button option_groups optional options output page_size payload placeholder
    positive_button provider_name rich_text_title rows segments series slack_file slack_id source sources
    status style subtext subtitle task_id tasks thumbnail_url timezone title title_url trigger url v1 value
    verbatim version video_url width workflow x_label y_label"""
)
_RICH_TEXT_KEYS = _set(
    """author_id bold border channel_id client_highlight code entity_id file_id format highlight indent
    index italic language message_ts offset product_name range record_id root_message_channel
    root_message_ts salesforce_field_api_name salesforce_field_label salesforce_record_id section_id
    skin_tone snippet strike team_id timestamp truncated underline unicode unlink unsafe user_id
    usergroup_id view_id workflow_id"""
)
_ATTACHMENT_KEYS = _set(
    """app_name app_unfurl_url author_icon author_link author_subname callback_id checkbox choices column_id
    channel_name channel_team color compact display_type expanded external_url footer footer_icon from_url
    id image_bytes image_height image_width is_animated is_app_unfurl is_msg_unfurl is_reply_unfurl is_share
    is_thread_root_unfurl key layouts list list_metadata list_record list_records list_schema list_view
    message_blocks mrkdwn_in original_url pretext preview record rich_text schema select selected_options
    service_icon service_name service_url short thumb_height thumb_url thumb_width title_link video_html
    work_object_entity"""
)
_FILE_KEYS = _set(
    """address alt_txt cc channels created date duration_ms editable editors external_type file_access
    filename filetype from groups has_more has_rich_preview headers ims initial_comment is_deleted
    is_external is_hidden_by_limit is_public is_tombstoned last_read_by lines lines_more
    list_csv_download_url locale media_display_type mimetype mode original_h original_w permalink_public
    plain_text pretty_type preview_highlight preview_is_truncated preview_plain_text public_url_shared
    shares simplified_html size subject thumb_pdf thumb_tiny thumb_video to transcription updated
    url_private url_private_download vtt"""
) | {
    f"thumb_{size}{side}"
    for size in (64, 80, 160, 360, 480, 720, 800, 960, 1024)
    for side in ("", "_w", "_h")
}
_OTHER_KEYS = _set(
    """active_participants attached_file_ids avatar_hash count created_by date_end date_start deleted
    display_name event_payload event_type first_name huddle_link image_36 image_48 image_72 is_restricted
    is_ultra_restricted list_id list_record_id participant_history participants reactions_users real_name
    users"""
)
KEYS = MESSAGE_KEYS | _BLOCK_KEYS | _RICH_TEXT_KEYS | _ATTACHMENT_KEYS | _FILE_KEYS | _OTHER_KEYS

# By these, the renderer and `check` tell what an unknown key is for.
KEY_PREFIXES = ("initial_", "selected_")
KEY_SUFFIXES = ("_id", "_ids", "_icon", "icon_url", "_width", "_height", "_bytes", "_token", "_payload")

TIME_KEYS = _set(
    """created date_end date_start deleted_ts event_ts initial_date_time last_read latest_reply message_ts
    root_message_ts thread_ts timestamp ts updated"""
)
ID_KEY_ENDINGS = tuple(
    """id ids user users team channel channels conversation conversations inviter created_by participants
    participant_history""".split()
)
MEASURE_KEYS = _set("count duration_ms lines lines_more size")
"""For these, zero means that there is nothing to measure."""

_FILE_TYPES = _set(
    """ai apk applescript auto binary bmp box c canvas cfm clojure coffeescript cpp csharp css csv d dart
    diff doc dockerfile docs docx dropbox email eps epub erlang fla flv fortran fsharp gdoc gdraw gif go
    gpres groovy gsheet gzip handlebars haskell haxe heic html indd java javascript jpeg jpg json keynote
    kotlin latex lisp list lua m4a markdown matlab mhtml mkv mov mp3 mp4 mpg mumps numbers nzb objc ocaml
    odg odi odp ods odt ogg ogv pages pascal pdf perl php pig png post powershell ppt pptx psd puppet python
    qtz quip r rtf ruby rust sass scala scheme shell sketch smalltalk space sql svg swift tar text tiff tsv
    typescript vb vbscript vcard velocity verilog wav webm webp wmv xls xlsb xlsm xlsx xltx xml yaml zip"""
)
_OFFICE = "application/vnd.openxmlformats-officedocument"
_MIME_TYPES = frozenset(mimetypes.MimeTypes().types_map[True].values()) | _set(
    f"""application/gzip application/vnd.slack-docs application/vnd.slack-list application/x-gzip
    application/x-yaml application/yaml audio/mp4 audio/webm image/webp text/markdown
    {_OFFICE}.presentationml.presentation {_OFFICE}.spreadsheetml.sheet
    {_OFFICE}.wordprocessingml.document"""
)
MIME_FAMILIES = ("application/", "audio/", "image/", "text/", "video/")

VALUES: dict[str, frozenset[str]] = {
    "type": frozenset(RENDERERS) | _set("app_mention area bar icon line message pie"),
    "subtype": _set(
        """assistant_app_thread bot_add bot_message bot_remove channel_convert_to_private
        channel_convert_to_public channel_posting_permissions document_mention ekm_access_denied
        file_comment file_mention file_share huddle_thread list_record_comment me_message message_changed
        message_deleted message_replied pinned_item reminder_add slack_audio slack_video slackbot_response
        thread_broadcast tombstone unpinned_item"""
    )
    | {
        f"{place}_{event}"
        for place in ("channel", "group")
        for event in ("archive", "join", "leave", "name", "purpose", "topic", "unarchive")
    },
    "channel_type": _set("channel group im mpim"),
    # Slack stores the three names as these numbers.
    "color": _set("danger good warning a30200 2eb886 daa038"),
    "file_access": _set("access_denied check_file_info file_not_found visible"),
    "filetype": _FILE_TYPES,
    "level": _set("default error info success warning"),
    "mimetype": _MIME_TYPES,
    "mode": _set(
        "canvas docs email external file_access hidden_by_limit hosted list post quip snippet space tombstone"
    ),
    "mrkdwn_in": _set("fallback fields footer pretext text title"),
    "range": _set("channel everyone group here"),
    "source": _set("remote"),
    "status": _set("complete error failed in_progress none pending processing"),
    "streaming_state": _set("completed errored in_progress"),
    "style": _set("bullet danger default ordered primary"),
}
"""The values that Slack defines, by the key that holds them."""

OWN_IDS = _set("USLACKBOT UREVOKEDU")
BROADCASTS = VALUES["range"]
SCHEMES = _set("ftp http https mailto slack tel")
ENTITIES = _set("#39 amp apos gt lt nbsp quot")
LINK_ROUTES = _set(
    "archives canvas client docs files files-email-priv files-pri files-tmb lists services team"
)
DATE_FIELDS = _set(
    """ago date date_long date_long_full date_long_pretty date_num date_pretty date_short date_short_pretty
    date_slash day_divider_pretty time time_secs"""
)
HTML_WORDS = _set(
    """DOCTYPE a alt b blockquote body br checked class code control data-is-slack data-section-style dd del
    div doctype document dt em h1 h2 h3 h4 h5 h6 head hr href html i img input li lnk ol p pre s script
    section span src start strike strong style table tbody td th thead tr tt type u ul value xml"""
)
"""The names of tags and attributes, in the preview of a post, canvas or e-mail."""
HTML_VALUES = {
    "class=": _set("checked checklist prettyprint"),
    "data-section-style=": _set("5 6 7"),
    "type=": _set("checkbox"),
}
PHRASES = {phrase.rstrip(".") for phrase in FILLER_PHRASES if " " in phrase} | {"This message was deleted"}
_EMOJI_FILE = Path(__file__).parents[3] / "data" / "emoji_names.txt"
EMOJI = _set(re.sub("#.*", "", _EMOJI_FILE.read_text("utf-8"))) | {"simple_smile"}

_MARKUP_WORDS = SCHEMES.union(ENTITIES, LINK_ROUTES, DATE_FIELDS, HTML_WORDS, *HTML_VALUES.values(), PHRASES)
_DEFINED = KEYS.union(*VALUES.values(), KEY_SUFFIXES, _MARKUP_WORDS, ["0", "subteam", "utc", "www"])
RESERVED = EMOJI.union(re.findall("[a-z0-9]+", " ".join(_DEFINED).lower()))
"""No made-up word may be one of these, since it could change how a message is read."""
