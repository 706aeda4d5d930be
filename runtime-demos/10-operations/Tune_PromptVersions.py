# %% [markdown]
# # Changing a prompt safely
#
# A colleague has rewritten the desk's prompt, and is sure that the new one is better. If she is
# wrong, every customer finds out at once. **How do we try a new prompt on a few customers, and
# tell whether it is better?**
#
# ## A coin for each request
#
# Keep both [templates](../09-agent-runtime/Prompt_Templates.ipynb), each under a name of its own,
# and never edit one that has been used. Then a **version** always means the same text. The quick
# way to share out the traffic is to toss a coin. Here are eight messages from Alice.

# %%
import random

TEMPLATES = {
    "v1": "You work at a support desk. Answer in full.",
    "v2": "You work at a support desk. Give the next step first.",
}

coin = random.Random(1)
tossed = [coin.choice(["v1", "v2"]) for message in range(8)]
print(tossed)

assert set(tossed) == {"v1", "v2"}

# %% [markdown]
# The desk changes its manner in the middle of her conversation. And if she rates it afterwards, we
# cannot say which version she rated.
#
# ## A place for each customer
#
# A **hash** turns a text into a number that looks random, but is the same every time. Use it to
# give each customer a place from 0 to 99, and give the top places the new version. Python's own
# `hash()` will not do, since for a text it differs from one process to the next.

# %%
from hashlib import sha256


def version_for(user_id: str, percent: int) -> str:
    place = int(sha256(user_id.encode()).hexdigest(), 16) % 100
    return "v2" if place >= 100 - percent else "v1"


hashed = [version_for("alice", 50) for message in range(8)]
print(hashed)

assert len(set(hashed)) == 1

# %% [markdown]
# `Rollout`, from the reference runtime, does this with the tenant and the user. Give it to the
# `PromptEngine` in place of a template's name. The engine notes the version on each reply, so that
# a rating can be traced to it later.

# %%
from langchain.agents import create_agent

from graphcourse import chat_model, watch_model
from graphcourse.agent_runtime import PromptEngine, Rollout

half = Rollout({"v1": 50, "v2": 50})
agent = create_agent(chat_model(), middleware=[PromptEngine(TEMPLATES, use=half)])

noted = []
for user_id in ("alice", "bob", "chen") * 2:
    context = {"tenant": "teahouse", "user_id": user_id}
    with watch_model() as seen:
        result = agent.invoke({"messages": "Hello"}, {"recursion_limit": 4}, context=context)
    noted.append(result["messages"][-1].response_metadata["prompt_version"])
    print(f"{user_id:5} {noted[-1]} | {seen[0].system}")
    assert seen[0].system == TEMPLATES[noted[-1]]

assert noted[:3] == noted[3:] and set(noted) == {"v1", "v2"}

# %% [markdown]
# A **gradual roll-out** starts with a small share, and raises it while nothing goes wrong. To go
# back, set the share to 0.
#
# **Predict:** we raise the share of `v2` from 10% to 50%. How many of the customers who had `v2`
# are moved back to `v1`?

# %%
customers = [f"customer-{number}" for number in range(1000)]


def on_v2(percent: int) -> set[str]:
    rollout = Rollout({"v1": 100 - percent, "v2": percent})
    return {user_id for user_id in customers if rollout.version_for("teahouse", user_id) == "v2"}


for percent in (0, 10, 50, 100):
    print(f"{percent:3}%: {len(on_v2(percent)):4} customers")
print("moved back:", len(on_v2(10) - on_v2(50)))

assert set() == on_v2(0) < on_v2(10) < on_v2(50) < on_v2(100) == set(customers)

# %% [markdown]
# None. The places stay where they are, and only the dividing line moves.
#
# ## Is it better?
#
# An **A/B test** runs two versions side by side and compares one measure, such as the share of
# customers whose problem was solved. The stand-in cannot tell us what a wording does, so **every
# outcome below is simulated**, by a random number and with no model. That has one advantage: we
# know the truth.
#
# **Predict:** two groups of 50 customers each have the same 70% chance that a problem is solved.
# Can their measured rates end up ten percentage points apart?


# %%
def simulate(size: int, chance: float, dice: random.Random) -> float:
    """The share of `size` simulated customers whose problem was solved."""
    return sum(dice.random() < chance for customer in range(size)) / size


dice = random.Random(106)
a, b = simulate(50, 0.7, dice), simulate(50, 0.7, dice)
print(f"simulated: group A {a:.0%}, group B {b:.0%}")

assert round(b - a, 2) == 0.1

# %% [markdown]
# B is ten points ahead, and there is no difference at all. We picked this seed to make the point,
# and will count below how often it happens.
#
# A measured difference needs a **margin**, which says how far chance alone may have moved it. The
# difference plus and minus the margin below is a **95% confidence interval**: about 95 in 100 such
# intervals contain the true difference. The formula is rough for small groups, and needs about ten
# solved and ten unsolved cases in each.

# %%
from math import sqrt


def margin(a: float, b: float, size: int) -> float:
    return 1.96 * sqrt(a * (1 - a) / size + b * (1 - b) / size)


print(f"simulated: B - A = {100 * (b - a):+.0f} points, give or take {100 * margin(a, b, 50):.0f}")

assert abs(b - a) < margin(a, b, 50)

# %% [markdown]
# The interval contains zero, so this test cannot say which is better. Now repeat the whole test 500
# times, and count how often each way of reading it names a winner where there is none.

# %%
dice = random.Random(0)
tests = [(simulate(50, 0.7, dice), simulate(50, 0.7, dice)) for test in range(500)]

by_eye = sum(round(abs(b - a), 2) >= 0.1 for a, b in tests) / 500
by_margin = sum(abs(b - a) > margin(a, b, 50) for a, b in tests) / 500
print(f"simulated: ten points apart or more in {by_eye:.0%} of tests")
print(f"simulated: outside the margin in {by_margin:.0%} of tests")

assert 0.28 < by_eye < 0.38 and 0.03 < by_margin < 0.08

# %% [markdown]
# A ten-point gap turns up in about one test in three. The margin is fooled far less often,
# close to the one in twenty that it allows itself.
#
# ## How many customers?
#
# **Predict:** now version B really is better, and solves 75% of problems against 70%. Are 200
# customers in each group enough to show that in most tests?

# %%
dice = random.Random(0)
detected = {}
for size in (50, 200, 1500):
    tests = [(simulate(size, 0.70, dice), simulate(size, 0.75, dice)) for test in range(500)]
    detected[size] = sum(b - a > margin(a, b, size) for a, b in tests) / 500
    print(f"simulated: {size:4} in each group, gain detected in {detected[size]:.0%} of tests")

assert detected[50] < detected[200] < 0.3 and detected[1500] > 0.8

# %% [markdown]
# No. A five-point gain takes well over a thousand in each group to show reliably. Choose the size
# before you start, and read the result once: each extra look is another chance to be fooled. Count
# each customer once, too, since ten messages from Alice are not ten independent opinions.
#
# ## Remember
#
# - Give each wording a version, and note it on every reply.
# - Split by a hash of the customer, so that each keeps one version as the share grows.
# - Report a difference with its margin. An interval that contains zero means "we cannot tell".
# - Only real customers on a real model can say which wording is better.
#
# **Try it:** in the last cell, raise B's chance from 0.75 to 0.85. Are 200 in each group enough
# now? Remove the assert first.

# %% [raw] tags=["teaching"]
# expect = """That ten points' lead among 50 customers each shows the better prompt. Two equal
# versions differ by that much in about one simulated test in three."""
# demo = """Raise B's chance from 0.75 to 0.85 in the last cell. 200 in each group now show the
# simulated gain most of the time, and the assert fails."""
#
# [[slide]]
# title = "A hash keeps each customer on one version"
# cell = "def version_for"
#
# [[slide]]
# title = "Raising the share moves nobody back"
# cell = "def on_v2"
# code = ["rollout = Rollout", 'print("moved back']
#
# [[slide]]
# title = "Two equal versions can end ten points apart (simulated)"
# cell = "def simulate"
# note = "Over 500 such simulated tests, 34% end ten points apart or more."
#
# [[slide]]
# title = "200 a group seldom show a five-point gain (simulated)"
# cell = "detected = {}"
# code = ["tests = [", "detected[size] ="]
# note = """`margin` is how far chance alone may have moved the difference: half the width of a 95%
# confidence interval."""
