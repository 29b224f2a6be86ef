package engine

import "maps"

// Segment is a run of whole prompt blocks. Its hash stands for those tokens and all that come before them.
type Segment struct {
	Hash   uint64
	Blocks int
}

// cache counts KV blocks. Cached blocks that no request refers to count as free, and are reused oldest first.
type cache struct {
	size, free int
	// allocated counts every block ever handed out, and so measures how far the queue of free blocks has moved.
	allocated int
	entries   map[uint64]*entry
}

type entry struct {
	references int
	// lostAfter is the value of allocated past which the blocks of an idle entry have been reused.
	lostAfter int
}

// hit is the cached part of a prompt. Its idle blocks count as free until it is acquired.
type hit struct{ segments, blocks, idle int }

func (c *cache) live(e *entry) bool {
	return e != nil && (e.references > 0 || c.allocated <= e.lostAfter)
}

func (c *cache) lookUp(r *Request) hit {
	var h hit
	for _, s := range r.Prefix {
		e := c.entries[s.Hash]
		// The last token is always computed, because its logits are needed.
		if !c.live(e) || (h.blocks+s.Blocks)*BlockSize >= r.tokens() {
			break
		}
		h.segments++
		h.blocks += s.Blocks
		if e.references == 0 {
			h.idle += s.Blocks
		}
	}
	return h
}

func (c *cache) acquire(r *Request, h hit) {
	for _, s := range r.Prefix[:h.segments] {
		c.entries[s.Hash].references++
	}
	c.free -= h.idle
	r.held, r.shared, r.blocks = h.segments, h.blocks, h.blocks
}

// grow gives a request room for that many tokens, or reports that there is none.
func (c *cache) grow(r *Request, tokens int) bool {
	if tokens <= r.blocks*BlockSize {
		return true
	}
	need := blocksFor(tokens) - r.blocks
	if need > c.free {
		return false
	}
	c.free -= need
	c.allocated += need
	r.blocks += need
	return true
}

// publish offers the segments that a request has just computed to later requests.
func (c *cache) publish(r *Request) {
	for _, s := range r.Prefix[r.held:] {
		if (r.shared+s.Blocks)*BlockSize > r.computed {
			break
		}
		e := c.entries[s.Hash]
		if e == nil {
			e = &entry{}
			c.entries[s.Hash] = e
		}
		if e.references > 0 {
			c.free += s.Blocks // another request computed the same blocks meanwhile
		}
		e.references++
		r.held++
		r.shared += s.Blocks
	}
	if len(c.entries) > 3*c.size {
		maps.DeleteFunc(c.entries, func(_ uint64, e *entry) bool { return !c.live(e) })
	}
}

// release frees a request's blocks from its tail to its head, so that the head is the last to be reused.
func (c *cache) release(r *Request) {
	c.free += r.blocks - r.shared
	for i := r.held - 1; i >= 0; i-- {
		s := r.Prefix[i]
		e := c.entries[s.Hash]
		if e.references--; e.references == 0 {
			e.lostAfter = c.allocated + c.free
			c.free += s.Blocks
		}
	}
	r.held, r.shared, r.blocks = 0, 0, 0
}
