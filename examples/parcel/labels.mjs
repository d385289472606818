export function formatAddress({ name, street, city }) {
  return [name, street, city].filter(Boolean).join('\n');
}

export const sortByWeight = (parcels) =>
  [...parcels].sort((a, b) => a.weight - b.weight);
