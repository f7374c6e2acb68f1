"""No image reaches a model that its provider would refuse."""

import asyncio
import base64
import io
import random
import threading

import pytest
from PIL import Image

from slack_context import Audience, Settings, ThreadReader, read_thread
from slack_context.files import images
from slack_context.hermes.rehearsal.slack import ASKER, png

from ..support.messages import said


def encoded(image, kind="png", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def noise(width, height):
    return Image.frombytes("RGB", (width, height), random.Random(1).randbytes(width * height * 3))


@pytest.fixture
def read(slack, client):
    async def read(*contents, **fields):
        files = [slack.upload(f"{n}.png", content, **fields) for n, content in enumerate(contents)]
        return await read_thread(client, *slack.thread(said("", files=files)))

    return read


def opened(context):
    return [Image.open(io.BytesIO(item.data)) for item in context.media]


@pytest.mark.parametrize("has_pillow", [True, False])
@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp"])
async def test_a_truncated_image_is_noted_and_a_good_one_is_untouched(read, monkeypatch, kind, has_pillow):
    monkeypatch.setattr(images, "HAS_PILLOW", has_pillow)
    whole = encoded(noise(60, 60), kind)
    context = await read(whole[: len(whole) * 2 // 3], whole)
    assert [(item.data, item.mime_type) for item in context.media] == [(whole, f"image/{kind}")]
    assert "0.png: the image is damaged" in context.text


async def test_damage_in_the_middle_is_found(read):
    whole = encoded(noise(60, 60))
    assert "damaged" in (await read(whole[:500] + bytes(20) + whole[520:])).text


async def test_a_heavy_image_is_made_to_fit_at_its_full_size(read):
    context = await read(encoded(noise(1200, 1100), compress_level=0))
    assert len(base64.b64encode(context.media[0].data)) <= 5_000_000
    assert opened(context)[0].size == (1200, 1100)


@pytest.mark.parametrize("size", [(900, 12_000), (12_000, 900), (900, 5000)])
async def test_a_long_screenshot_comes_in_strips_at_its_own_scale(read, size):
    context = await read(encoded(Image.new("1", size)))
    strips = opened(context)
    assert all(min(strip.size) == 900 and max(strip.size) < 2000 for strip in strips)
    assert sum(max(strip.size) for strip in strips) >= max(size)
    assert f"[attached image: 0.png (part {len(strips)} of {len(strips)})]" in context.text


@pytest.mark.parametrize("size", [(2001, 1500), (1290, 2796), (2600, 9000), (60, 60_000), (2500, 1)])
async def test_no_side_is_over_2000_pixels(read, size):
    pictures = opened(await read(encoded(Image.new("1", size))))
    assert pictures and all(max(picture.size) <= 2000 for picture in pictures)


async def test_a_large_photo_is_upright_and_never_decoded_at_its_full_size(read, monkeypatch):
    photo, exif = Image.new("L", (4200, 4000), "white"), Image.Exif()
    photo.paste("black", (0, 0, 4200, 1000))
    exif[0x0112] = 6
    sizes, shrunk = [], images._shrunk
    monkeypatch.setattr(
        images, "_shrunk", lambda source, size: sizes.append(source.size) or shrunk(source, size)
    )
    (picture,) = opened(await read(encoded(photo, "jpeg", exif=exif)))
    assert (sizes, picture.size) == ([(2100, 2000)], (1905, 2000))
    assert (picture.getpixel((1800, 1000)), picture.getpixel((100, 1000))) == ((0, 0, 0), (255, 255, 255))


@pytest.mark.parametrize(
    ("mode", "colour", "seen"), [("I;16", 0x8080, 128), ("RGBA", (0, 0, 0, 0), 255), ("LA", (40, 255), 40)]
)
async def test_a_shrunk_image_keeps_its_tones(read, mode, colour, seen):
    (picture,) = opened(await read(encoded(Image.new(mode, (2100, 1000), colour))))
    assert picture.getextrema() == ((seen, seen),) * 3


@pytest.mark.parametrize("kind", ["tiff", "bmp"])
async def test_a_tiff_or_bitmap_comes_as_a_png(read, kind):
    context = await read(encoded(noise(30, 20), kind), mimetype=f"image/{kind}")
    assert (opened(context)[0].format, opened(context)[0].tobytes()) == ("PNG", noise(30, 20).tobytes())


async def test_an_image_that_runs_out_of_memory_costs_only_itself(read, monkeypatch):
    def refuse(source, size):
        raise MemoryError

    monkeypatch.setattr(images, "_shrunk", refuse)
    context = await read(encoded(Image.new("1", (2100, 1000))), png(1))
    assert [item.data for item in context.media] == [png(1)]
    assert "0.png: there was not enough memory" in context.text


async def test_large_images_take_turns_across_readers_and_a_stuck_one_delays_no_small_one(local, monkeypatch):
    started, may_finish = [], threading.Event()
    monkeypatch.setattr(images, "_shrunk", lambda source, size: started.append(size) or may_finish.wait(30))
    large, thumbnail = encoded(Image.new("1", (3000, 2500))), local.upload("thumb", png(7))["url_private"]
    files = [
        local.upload("a.png", large),
        local.upload("b.png", large, thumb_1024=thumbnail),
        local.upload("c.png"),
    ]
    thread, settings = local.thread(said("", files=files)), Settings(timeout=0.8)
    try:
        contexts = await asyncio.gather(*(read_thread(local, *thread, settings=settings) for _ in range(3)))
    finally:
        may_finish.set()
    assert len(started) == 1
    for context in contexts:
        assert [item.label for item in context.media] == ["b.png (thumbnail)", "c.png"]
        assert [gap.fetch for gap in context.left_out] == [{"target": files[n]["id"]} for n in (1, 0)]


async def test_a_long_image_that_was_shrunk_for_others_is_larger_when_asked_for(local):
    files = [local.upload("long.png", encoded(Image.new("1", (300, 16_000))))]
    channel, ts = local.thread(said("", files=files + [local.upload(f"{n}.png") for n in range(3)]))
    async with ThreadReader(local) as reader:
        context = await reader.read(channel, ts)
        alone = await reader.call_tool(context.left_out[0].fetch, Audience(channel, [ASKER], ts))
    assert (opened(context)[0].width, opened(alone)[0].width) == (147, 300)


@pytest.mark.parametrize(
    ("kind", "options"), [("png", {}), ("jpeg", {}), ("gif", {}), ("webp", {}), ("webp", {"lossless": True})]
)
async def test_without_pillow_a_wide_image_gives_way_to_its_thumbnail(
    slack, read, monkeypatch, kind, options
):
    monkeypatch.setattr(images, "HAS_PILLOW", False)
    fits, wide = (encoded(Image.new("RGB", (width, 9)), kind, **options) for width in (2000, 2001))
    context = await read(fits, wide, thumb_1024=slack.upload("thumb", png(7))["url_private"])
    assert [item.data for item in context.media] == [fits, png(7)]
    assert "shrinking it needs the package Pillow" in context.text


async def test_an_animation_comes_as_its_first_frame(read):
    frames = [Image.new("RGB", (20, 20), colour) for colour in ("red", "blue")]
    context = await read(encoded(frames[0], "gif", save_all=True, append_images=frames[1:]))
    assert (context.media[0].mime_type, opened(context)[0].getpixel((0, 0))) == ("image/png", (255, 0, 0))
    assert "(first frame)" in context.text


async def test_past_the_pixel_cap_an_image_is_not_decoded_and_its_thumbnail_stands_in(slack, read):
    huge = encoded(Image.new("1", (8000, 7000)))
    assert "more than 50,000,000 pixels" in (await read(huge)).text
    context = await read(huge, thumb_1024=slack.upload("thumb", png(7))["url_private"])
    assert [(item.data, item.label) for item in context.media] == [(png(7), "0.png (thumbnail)")]


async def test_without_pillow_a_heavy_image_is_noted(read, monkeypatch):
    monkeypatch.setattr(images, "HAS_PILLOW", False)
    assert "larger than the limit of 3,750,000" in (await read(png() + bytes(4_000_000))).text
