<?php

class Invoice
{
    private array $lines = [];

    public function addLine(string $label, int $cents): void
    {
        $this->lines[$label] = $cents;
    }

    public function total(): int
    {
        return array_sum($this->lines);
    }
}
