/* A pair is made only when one of its factors is new, and from then on it can only get rarer. So
 * the pairs wait in lists by how common they were, and are moved down when found to be less so. */
#include "families/interval/pairing.h"

typedef struct candidate {
    sb_pair pair;
    GArray *holders; /* The products that had it when it was made. */
} candidate;

typedef struct pairing {
    sb_product *products;
    GHashTable *fresh;  /* The candidates that are in no list yet. */
    GPtrArray *waiting; /* For each number of holders, a GQueue of candidates. */
} pairing;

static guint hash_pair(const void *key)
{
    const sb_pair *pair = key;
    return pair->first * UINT32_C(0x9e3779b1) + pair->second;
}

static gboolean same_pair(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(sb_pair)) == 0;
}

static bool has(const sb_product *product, uint32_t factor)
{
    for (uint32_t k = 0; k < product->count; k++)
        if (product->factors[k] == factor)
            return true;
    return false;
}

bool sb_product_take_out(sb_product *product, uint32_t factor)
{
    const sb_product old = *product;
    *product = (sb_product){0};
    for (uint32_t k = 0; k < old.count; k++)
        if (old.factors[k] != factor)
            product->factors[product->count++] = old.factors[k];
    return product->count < old.count;
}

/* Notes the pairs that a product's factor at `place` makes with those before it. */
static void note_pairs(const pairing *p, uint32_t holder, uint32_t place)
{
    const uint32_t *factors = p->products[holder].factors;
    for (uint32_t k = 0; k < place; k++) {
        const sb_pair pair = {factors[k], factors[place]};
        candidate *c = g_hash_table_lookup(p->fresh, &pair);
        if (!c) {
            c = g_new(candidate, 1);
            *c = (candidate){pair, g_array_new(FALSE, FALSE, sizeof(uint32_t))};
            g_hash_table_add(p->fresh, c);
        }
        g_array_append_val(c->holders, holder);
    }
}

static void discard(candidate *c)
{
    g_array_unref(c->holders);
    g_free(c);
}

static void enlist(const pairing *p, candidate *c)
{
    while (p->waiting->len <= c->holders->len)
        g_ptr_array_add(p->waiting, g_queue_new());
    if (c->holders->len > 1)
        g_queue_push_tail(p->waiting->pdata[c->holders->len], c);
    else
        discard(c);
}

static int compare_candidates(const void *first, const void *second)
{
    const sb_pair *a = first, *b = second;
    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    return a->second < b->second ? -1 : a->second > b->second;
}

/* In the order of their names, so that ties do not depend on the hash table. */
static void enlist_fresh(const pairing *p)
{
    g_autoptr(GList) fresh = g_list_sort(g_hash_table_get_keys(p->fresh), compare_candidates);
    g_hash_table_remove_all(p->fresh);
    for (const GList *link = fresh; link; link = link->next)
        enlist(p, link->data);
}

static void drop_former_holders(const pairing *p, const candidate *c)
{
    uint32_t *holders = &g_array_index(c->holders, uint32_t, 0);
    guint kept = 0;
    for (guint i = 0; i < c->holders->len; i++)
        if (has(&p->products[holders[i]], c->pair.first) &&
            has(&p->products[holders[i]], c->pair.second))
            holders[kept++] = holders[i];
    g_array_set_size(c->holders, kept);
}

static void replace_pair(const pairing *p, const candidate *c, uint32_t name)
{
    for (guint i = 0; i < c->holders->len; i++) {
        const uint32_t holder = g_array_index(c->holders, uint32_t, i);
        sb_product *product = &p->products[holder];
        sb_product_take_out(product, c->pair.first);
        sb_product_take_out(product, c->pair.second);
        product->factors[product->count++] = name;
        note_pairs(p, holder, product->count - 1);
    }
    enlist_fresh(p);
}

GArray *sb_pair_factors(sb_product *products, uint32_t count, uint32_t names)
{
    g_autoptr(GHashTable) fresh = g_hash_table_new(hash_pair, same_pair);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new_with_free_func((GDestroyNotify)g_queue_free);
    const pairing p = {products, fresh, waiting};
    for (uint32_t holder = 0; holder < count; holder++)
        for (uint32_t place = 1; place < products[holder].count; place++)
            note_pairs(&p, holder, place);
    enlist_fresh(&p);

    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(sb_pair));
    for (guint holders = waiting->len; holders-- > 0;)
        for (candidate *c; (c = g_queue_pop_head(waiting->pdata[holders]));) {
            drop_former_holders(&p, c);
            if (c->holders->len < holders) {
                enlist(&p, c);
                continue;
            }
            replace_pair(&p, c, names + pairs->len);
            g_array_append_val(pairs, c->pair);
            discard(c);
        }
    return pairs;
}
