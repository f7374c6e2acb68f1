"""Downloads that give the token to Slack alone, and reach no private address."""

import asyncio
import ipaddress
import socket
import ssl
from contextlib import aclosing
from typing import Any

import httpx
from slack_sdk.web.async_client import AsyncWebClient

from .api import KEEP_ALIVE_SECONDS, retry_after
from .base import SIGN_IN, ByteAllowance, SourceError, too_large
from .concurrency import PerLoop
from .in_memory import InMemoryClient

MAX_CONCURRENT_DOWNLOADS = 8
MAX_HOPS = 6

_SLACK_DOMAINS = (".slack.com", ".slack-gov.com", ".slack-files.com", ".slack-files-gov.com")
# These IPv6 ranges count as global, yet lead to whatever IPv4 address they embed.
_TRANSLATED = [ipaddress.ip_network(net) for net in ("::/96", "64:ff9b::/96", "2002::/16", "fec0::/10")]


class OverAllowance(SourceError):
    """A file that is within the limit by itself, but not with the read's other files."""


def is_slack_file(url: httpx.URL) -> bool:
    """True if `url` may get the token. A poster can choose it, so the Web API's paths are ruled out."""
    on_slack = url.scheme == "https" and url.port is None and f".{url.host}".endswith(_SLACK_DOMAINS)
    return on_slack and "api" not in url.path.lower().split("/")[:-1]


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_global and not ip.is_multicast and not any(ip in net for net in _TRANSLATED)


async def resolve(host: str, port: int) -> list[str]:
    answers = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(answer[4][0]) for answer in answers))


class _Connections:
    def __init__(self) -> None:
        self.transports: dict[bool, httpx.AsyncHTTPTransport] = {}
        """For Slack's own files, and for others."""
        self.loading_certificates = asyncio.Lock()
        self.slots = asyncio.Semaphore(MAX_CONCURRENT_DOWNLOADS)

    async def close(self) -> None:
        for transport in list(self.transports.values()):
            await transport.aclose()


class Downloader:
    """Downloads with httpx's transports. Its client would read the environment, keep cookies and log URLs."""

    def __init__(self, client: AsyncWebClient) -> None:
        self._client = client
        self._tls: ssl.SSLContext | None = client.ssl
        self._connections = PerLoop(_Connections)

    async def get(
        self, url: str, *, private: bool, limit: int, allowance: ByteAllowance, deadline: float
    ) -> bytes:
        """`private` is for Slack's own files, and alone allows the token. Raises SourceError."""
        try:
            async with asyncio.timeout_at(deadline), (await self._connections.get()).slots:
                return await self._follow(httpx.URL(url), private, limit, allowance, deadline)
        except TimeoutError:
            raise SourceError("it did not arrive in time", worth_retrying=True) from None
        except (httpx.InvalidURL, ValueError):
            raise SourceError("its address is not valid") from None
        except (httpx.ReadError, httpx.RemoteProtocolError):
            raise SourceError("its host broke off the download", worth_retrying=True) from None
        except (httpx.HTTPError, OSError):
            raise SourceError("its host could not be reached", worth_retrying=True) from None

    async def _follow(
        self, url: httpx.URL, private: bool, limit: int, allowance: ByteAllowance, deadline: float
    ) -> bytes:
        if private and not is_slack_file(url):
            raise SourceError("it is not hosted by Slack")
        for _ in range(MAX_HOPS):
            # Once a redirect has left Slack, the token stays behind for good.
            private = private and is_slack_file(url)
            if private and "redir" in url.params:
                raise SourceError(SIGN_IN, worth_retrying=True)
            async with aclosing(await self._send(url, private)) as response:
                status = response.status_code
                if status == 200:
                    return await _body(response, limit, allowance)
            if response.has_redirect_location:
                url = url.join(response.headers["location"])
            elif (
                status == 429 and asyncio.get_running_loop().time() + retry_after(response.headers) < deadline
            ):
                await asyncio.sleep(retry_after(response.headers))
            else:
                raise SourceError(
                    f"its host answered HTTP {status}", worth_retrying=status == 429 or status >= 500
                )
        if status == 429:
            raise SourceError("its host answered HTTP 429", worth_retrying=True)
        raise SourceError("too many redirects")

    async def _send(self, url: httpx.URL, private: bool) -> httpx.Response:
        if url.scheme != "https":
            raise SourceError("its address is not https")
        if isinstance(self._client, InMemoryClient):
            return await self._client.fetch(url, has_token=private)
        # A compressed body could outgrow the limit between two checks.
        headers = {"Host": url.netloc.decode(), "Accept-Encoding": "identity", "User-Agent": "slack-context"}
        transport = await self._transport(private)
        if private:
            headers["Authorization"] = f"Bearer {self._client.token}"
            return await transport.handle_async_request(httpx.Request("GET", url, headers=headers))
        host = url.raw_host.decode()
        addresses = await resolve(host, url.port or 443)
        if not addresses or not all(map(is_public, addresses)):
            raise SourceError("its address is not public")

        async def name_host_in_tunnel(event: str, details: dict[str, Any]) -> None:
            # httpcore ignores `sni_hostname` in a proxy's tunnel, and would check the address instead.
            if event in ("proxy.start_tls.started", "socks.start_tls.started"):
                details["server_hostname"] = host

        # Connect to the very address that was checked, since a second lookup could answer otherwise.
        url = url.copy_with(host=min(addresses, key=lambda address: ":" in address))
        extensions: dict[str, Any] = (
            {"trace": name_host_in_tunnel} if self._client.proxy else {"sni_hostname": host}
        )
        return await transport.handle_async_request(
            httpx.Request("GET", url, headers=headers, extensions=extensions)
        )

    async def _transport(self, private: bool) -> httpx.AsyncHTTPTransport:
        connections = await self._connections.get()
        # The system's certificates, as for the Web API. Loading them takes tens of milliseconds.
        async with connections.loading_certificates:
            self._tls = self._tls or await asyncio.to_thread(ssl.create_default_context)
        if private not in connections.transports:
            # Connections made by address are not kept: another host's certificate would go unchecked.
            kept = MAX_CONCURRENT_DOWNLOADS if private else 0
            limits = httpx.Limits(max_keepalive_connections=kept, keepalive_expiry=KEEP_ALIVE_SECONDS)
            connections.transports[private] = httpx.AsyncHTTPTransport(
                verify=self._tls, proxy=self._client.proxy or None, limits=limits, retries=1
            )
        return connections.transports[private]

    async def close(self) -> None:
        await self._connections.close()


async def _body(response: httpx.Response, limit: int, allowance: ByteAllowance) -> bytes:
    if response.headers.get("content-encoding", "identity") != "identity":
        raise SourceError("its host compressed it, against our request")
    body = bytearray()
    try:
        async for chunk in response.aiter_raw():
            body += chunk
            allowance.left -= len(chunk)
            if len(body) > limit:
                raise too_large(limit)
            if allowance.left < 0:
                raise OverAllowance("the thread's files together are over the byte limit")
    except BaseException:
        allowance.left += len(body)
        raise
    return bytes(body)
