"""Discord's REST API and gateway: sessions, permissions, threads, forums, history, interactions, nonces, 429."""

import json
import re
import time
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime

from tests.plugin.stages.base import ADMIN, PEOPLE, Said, WebStage

TOKEN = "only-for-tests"
SERVER = 10**17
_ADMIN_ROLE = str(SERVER + 1)
_ME = {"id": str(SERVER + 99), "username": "unsnarl", "discriminator": "0", "avatar": None, "bot": True}
_LINK = re.compile(r"(?<!\\)\[link\]\(<([^>]+)>\)")
_MESSAGE_CONTENT = 1 << 15
_EPHEMERAL = 1 << 6
VIEW, READ_HISTORY, _SEND = 1 << 10, 1 << 16, 1 << 11
FORUM, PUBLIC_THREAD, PRIVATE_THREAD = 15, 11, 12
_UNKNOWN = (404, {"code": 10003, "message": "Unknown"})


def user(who):
    return _ME | {"id": str(SERVER + 100 + PEOPLE.index(who)), "username": who, "bot": False}


def _person(snowflake):
    return PEOPLE[int(snowflake) - SERVER - 100]


def _member(who):
    return {"user": user(who), "roles": [_ADMIN_ROLE] if who == ADMIN else [], "flags": 0, "joined_at": None}


def _denial(member, permission):
    return {"id": member, "type": 1, "allow": "0", "deny": str(permission)}


def _shown(body, **more):
    markdown = _LINK.sub("", body["content"])
    formatted = re.search(r"[*_~|`<\[]|^[#>-]+ ", re.sub(r"\\.", "", markdown), re.MULTILINE)
    pings = body.get("allowed_mentions", {}).get("parse") != []
    links = tuple(_LINK.findall(body["content"]))
    return Said(re.sub(r"\\(\W|_)", r"\1", markdown), links, pings, bool(formatted), **more)


class DiscordStage(WebStage):
    can = frozenset(
        {
            "reply",
            "edit",
            "delete",
            "link",
            "throttle",
            "block",
            "backlog",
            "amends",
            "history",
            "slash",
            "threads",
        }
    )

    def __init__(self, folder):
        super().__init__(folder)
        self.env = {"UNSNARL_DISCORD_TOKEN": TOKEN}
        self.commands = []
        self.channels = {}
        self._history = defaultdict(dict)
        self._interactions = {}
        self._resumable = True
        self._dispatched = []
        self.nonces = set()

    def routes(self, web):
        def reply(body, status=200, **headers):
            # Discord names no charset, and discord.py relies on that.
            return web.Response(
                body=json.dumps(body).encode(),
                status=status,
                headers=headers,
                content_type="application/json",
            )

        async def rest(request):
            by_token = request.match_info["path"].startswith(("interactions", "webhooks"))
            if not by_token and request.headers.get("Authorization") != f"Bot {TOKEN}":
                return reply({"code": 0, "message": "401: Unauthorized"}, 401)
            body = await request.json() if request.can_read_body else dict(request.query)
            status, answer = self._rest(request.method, request.match_info["path"].split("/"), body)
            return reply(answer, status, Via="1.1 google")

        async def gateway(request):
            socket = web.WebSocketResponse()
            await socket.prepare(request)
            await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
            async for frame in socket:
                await self._gateway(socket, frame.json())
            return socket

        return [web.route("*", "/api/{path:.*}", rest), web.get("/gateway", gateway)]

    def arguments(self):
        return ["bot", "discord", "--api-url", f"{self.url}/api"]

    def new_chat(self, with_bot=True, kind=0):
        chat = self._snowflake()
        hidden = [] if with_bot else [_denial(_ME["id"], VIEW)]
        self.channels[chat] = {
            "id": chat,
            "type": kind,
            "name": chat,
            "position": 0,
            "permission_overwrites": hidden,
        }
        self.dispatch("CHANNEL_CREATE", self.channels[chat])
        return chat

    def title(self, chat):
        return f"server #{chat}"

    def invite(self, chat):
        self.channels[chat]["permission_overwrites"] = []
        self.dispatch("CHANNEL_UPDATE", self.channels[chat])

    def deny(self, chat, who, permission):
        self.channels[chat]["permission_overwrites"].append(_denial(user(who)["id"], permission))
        self.dispatch("CHANNEL_UPDATE", self.channels[chat])

    def remove(self, chat, who):
        self.deny(chat, who, VIEW)

    def new_thread(self, chat, name, on=None, kind=PUBLIC_THREAD):
        """A thread has the id of the message that it is opened on, and holds only a pointer to it."""
        thread = self._thread(chat, name, on, kind)
        self.dispatch("THREAD_CREATE", thread | {"newly_created": True})
        if on:
            self.say(on, ADMIN, "", type=21, message_reference={"message_id": on, "channel_id": chat})
        return thread["id"]

    def new_post(self, forum, who, title, text):
        post = self.new_thread(forum, title)
        return self.say(post, who, text, id=post)

    def slash(self, chat, who, name, words=""):
        assert name in [command["name"] for command in self.commands]
        token = self._snowflake()
        self._interactions[token] = {"chat": chat, "who": who, "acknowledged": False}
        options = [{"type": 3, "name": "words", "value": words}] if words else []
        self.dispatch(
            "INTERACTION_CREATE",
            {"id": token, "token": token, "type": 2, "version": 1, "application_id": _ME["id"]}
            | {"attachment_size_limit": 1, "channel": self.channels[chat], "member": _member(who)}
            | {"data": {"id": "1", "type": 1, "name": name, "options": options}},
        )

    def dispatch(self, kind, data):
        self.loop.run(self._dispatch(kind, {"guild_id": str(SERVER)} | data))

    def say(self, chat, who, text, reply_to=None, **fields):
        message = self._message(chat, user(who), text)
        if reply_to:
            message |= {"type": 19, "message_reference": {"message_id": reply_to, "channel_id": chat}}
        message |= fields
        self._keep(message)
        if _denial(_ME["id"], VIEW) not in self.channels[chat].get("permission_overwrites", ()):
            self.dispatch("MESSAGE_CREATE", message)
        return message["id"]

    def mention(self, chat, who, text):
        return self.say(chat, who, f"<@{_ME['id']}> {text}")

    def say_privately(self, who, text):
        self.loop.run(self._dispatch("MESSAGE_CREATE", self._message(user(who)["id"], user(who), text)))

    def edit(self, chat, who, message_id, text):
        self._history[chat][message_id]["content"] = text
        self.dispatch("MESSAGE_UPDATE", self._history[chat][message_id])

    def delete(self, chat, who, message_id):
        del self._history[chat][message_id]
        self.dispatch("MESSAGE_DELETE", {"id": message_id, "channel_id": chat})

    def interrupt(self, resumable=True):
        self._resumable = resumable
        self.loop.run(self.sockets.pop().close(code=4000))

    def link(self, chat, message_id):
        return f"https://discord.com/channels/{SERVER}/{chat}/{message_id}"

    def _snowflake(self):
        return str((int(time.time() * 1000) - 1_420_070_400_000 << 22) + next(self.numbers))

    def _keep(self, message):
        self._history[message["channel_id"]][message["id"]] = message
        self.channels.get(message["channel_id"], {})["last_message_id"] = message["id"]
        return message

    def _thread(self, chat, name, on=None, kind=PUBLIC_THREAD):
        state = {
            "archived": False,
            "auto_archive_duration": 60,
            "archive_timestamp": datetime.now(UTC).isoformat(),
        }
        thread = {
            "id": on or self._snowflake(),
            "type": kind,
            "name": name,
            "parent_id": chat,
            "owner_id": "1",
        }
        thread |= {"guild_id": str(SERVER), "message_count": 0, "member_count": 0, "thread_metadata": state}
        self.channels[thread["id"]] = thread
        return thread

    def _threads(self, archived):
        threads = [one for one in self.channels.values() if "thread_metadata" in one]
        return [one for one in threads if one["thread_metadata"]["archived"] == archived]

    def _message(self, chat, author, text):
        return {
            "id": self._snowflake(),
            "channel_id": chat,
            "author": author,
            "content": text,
            "type": 0,
            "timestamp": datetime.now(UTC).isoformat(),
            "edited_timestamp": None,
            "tts": False,
            "pinned": False,
            "mention_everyone": False,
            "mentions": [],
            "mention_roles": [],
            "attachments": [],
            "embeds": [],
        }

    async def _dispatch(self, kind, data):
        self._dispatched.append({"op": 0, "t": kind, "s": len(self._dispatched) + 1, "d": data})
        for socket in self.sockets:
            # The bot may have been killed.
            with suppress(ConnectionError):
                await socket.send_json(self._dispatched[-1])

    async def _gateway(self, socket, frame):
        if frame["op"] == 1:
            await socket.send_json({"op": 11})
        elif frame["op"] == 2:
            assert frame["d"]["intents"] & _MESSAGE_CONTENT
            self.sockets[:] = [socket]
            role = {"name": "role", "permissions": "0", "position": 0, "colors": {"primary_color": 0}}
            server = {
                "id": str(SERVER),
                "name": "server",
                "roles": [
                    role | {"id": str(SERVER), "permissions": str(VIEW | READ_HISTORY | _SEND)},
                    role | {"id": _ADMIN_ROLE, "permissions": str(1 << 5)},
                ],
                "channels": [one for one in self.channels.values() if "parent_id" not in one],
                "threads": self._threads(archived=False),
                "members": [{"user": _ME, "roles": [], "flags": 0, "joined_at": None}],
            }
            session = {"session_id": "s", "resume_gateway_url": self._gateway_url}
            await self._dispatch("READY", {"v": 10, "user": _ME, "guilds": [server], **session})
        elif frame["op"] == 6 and not self._resumable:
            self._resumable = True
            await socket.send_json({"op": 9, "d": False})
        elif frame["op"] == 6:
            seen = frame["d"]["seq"]
            while seen < len(self._dispatched):
                await socket.send_json(self._dispatched[seen])
                seen += 1
            self.sockets[:] = [socket]
            await self._dispatch("RESUMED", {})

    @property
    def _gateway_url(self):
        return self.url.replace("http", "ws") + "/gateway"

    def _rest(self, method, path, body):
        match path:
            case ["users", "@me"]:
                return 200, _ME
            case ["oauth2", "applications", "@me"]:
                app = {"id": _ME["id"], "name": "unsnarl", "description": "", "icon": None, "verify_key": ""}
                return 200, app | {"bot_public": False, "bot_require_code_grant": False, "owner": user(ADMIN)}
            case ["gateway", "bot"]:
                return 200, {"url": self._gateway_url, "shards": 1, "session_start_limit": {}}
            case ["users", "@me", "channels"]:
                person = user(_person(body["recipient_id"]))
                return 200, {"id": person["id"], "type": 1, "recipients": [person]}
            case ["applications", _, "commands"]:
                assert all(0 < len(command["description"]) <= 100 for command in body)
                self.commands = body
                return 200, body
            case ["guilds", _, "members", member]:
                return 200, _member(_person(member))
            case ["interactions", _, token, "callback"]:
                assert body == {"type": 5, "data": {"flags": _EPHEMERAL}}
                self._interactions[token]["acknowledged"] = True
                return 200, {"interaction": {"id": token, "type": 2}}
            case ["webhooks", _, token] if self._interactions[token]["acknowledged"]:
                chat, who, _ = self._interactions[token].values()
                self.heard[chat].append(_shown(body, only_for=who if body["flags"] & _EPHEMERAL else None))
                return 200, self._message(chat, _ME, body["content"])
            case ["channels", channel, "messages"] if method == "POST":
                return self._post(channel, body)
            case ["channels", channel, *rest] if channel in self.channels:
                return self._channel(channel, rest, body)
        return _UNKNOWN

    def _channel(self, channel, path, body):
        match path:
            case []:
                return 200, self.channels[channel] | {"guild_id": str(SERVER)}
            case ["messages"]:
                low, high = int(body.get("after", 0)), int(body.get("before", 1 << 63))
                ids = sorted((key for key in self._history[channel] if low < int(key) < high), reverse=True)
                return 200, [self._history[channel][key] for key in ids[: int(body["limit"])]]
            case ["threads", "archived", "public"]:
                threads = [one for one in self._threads(archived=True) if one["parent_id"] == channel]
                return 200, {"threads": threads, "members": [], "has_more": False}
            case ["thread-members", member] if (channel, _person(member)) not in self.removed:
                return 200, {"id": channel, "user_id": member, "join_timestamp": None, "flags": 0}
            case ["messages", message, "threads"]:
                self.heard[channel].append(Said(body["name"], thread=message))
                return 200, self._thread(channel, body["name"], message)
            case ["threads"]:
                post = self._thread(channel, body["name"])
                self.heard[post["id"]].append(_shown(body["message"]))
                return 200, post | {"message": self._message(post["id"], _ME, "")}
        return _UNKNOWN

    def _post(self, channel, body):
        if pause := self.throttled():
            return 429, {"message": "You are being rate limited.", "retry_after": pause, "global": False}
        to = channel if channel in self.channels else _person(channel)
        if to in self.blocked:
            return 403, {"code": 50007, "message": "Cannot send messages to this user"}
        if self.channels.get(channel, {}).get("type") == FORUM:
            return 400, {"code": 50008, "message": "Cannot send messages in a non-text channel"}
        if len(body["content"]) > 2000 or len(body["nonce"]) > 25:
            return 400, {"code": 50035, "message": "Invalid Form Body"}
        message = self._message(channel, _ME, body["content"])
        if body["nonce"] not in self.nonces:
            self.nonces.add(body["nonce"])
            replied = body.get("message_reference", {}).get("message_id")
            self.heard[to].append(_shown(body, reply_to=replied and str(replied)))
            self._keep(message)
        return 200, message
